// What keeps signals, forks and small stacks from harming the host.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <thread>

#include "platform/alternate_stack.h"
#include "platform/base/mutex.h"
#include "platform/forks.h"
#include "platform/signals.h"
#include "platform/threads.h"

namespace nmtx::platform {
namespace {

using namespace std::chrono_literals;

bool is_blocked(int signal) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &mask);
  return sigismember(&mask, signal) == 1;
}

TEST(Signals, WaitUntilTheLastLockIsReleased) {
  base::defer_signals_under_locks();
  base::Mutex first{base::LockRank::Runtime};
  base::Mutex second{base::LockRank::Table};
  first.lock();
  second.lock();
  first.unlock();
  EXPECT_TRUE(is_blocked(SIGUSR1));
  EXPECT_FALSE(is_blocked(SIGSEGV));
  second.unlock();
  EXPECT_FALSE(is_blocked(SIGUSR1));
}

TEST(Signals, KeepTheHostsOwnMask) {
  std::thread([] {
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, SIGRTMIN + 20);
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
    const auto is_own_mask = [] { return is_blocked(SIGRTMIN + 20) && !is_blocked(SIGINT); };
    {
      const SignalsDeferred outer;
      const SignalsDeferred inner;
      {
        const SignalsResumed resumed;
        EXPECT_TRUE(is_own_mask());
      }
      EXPECT_TRUE(is_blocked(SIGINT));
    }
    EXPECT_TRUE(is_own_mask());
  }).join();
}

TEST(AlternateStack, IsApartFromTheThreadsAndFromOtherThreads) {
  const auto frame = [] { return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)); };
  const StackBounds own = current_stack_bounds();
  const uintptr_t first = on_alternate_stack([&] {
    EXPECT_TRUE(is_blocked(SIGUSR1));
    const uintptr_t here = frame();
    EXPECT_LT(here - on_alternate_stack(frame), 4096U);
    std::thread([&] { EXPECT_GT(on_alternate_stack(frame) - here + 65536, 2 * 65536U); }).join();
    return here;
  });
  EXPECT_TRUE(first < own.low || first >= own.high);
  EXPECT_FALSE(is_blocked(SIGUSR1));
}

// The exit status of a child that is forked while another thread is inside a `Guard`, and then `hold`.
template <typename Guard, typename Hold, typename Status>
int fork_during(Hold hold, Status status_of_child) {
  EXPECT_TRUE(watch_forks());
  std::latch entered(1);
  std::latch forked(1);
  // The thread outlives the fork: TSan fails a child that inherits one that has ended and is not joined.
  std::thread other([&] {
    {
      const Guard guard;
      entered.count_down();
      hold(forked);
    }
    forked.wait();
  });
  entered.wait();
  const pid_t child = fork();
  if (child == 0) _exit(in_forked_child() ? status_of_child() : 2);
  forked.count_down();
  other.join();
  EXPECT_FALSE(in_forked_child());
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

TEST(Forks, WaitForAThreadThatExcludesThem) {
  const auto attempt = [] {
    std::atomic<bool> done = false;
    const auto hold = [&](std::latch&) {
      std::this_thread::sleep_for(20ms);
      done = true;
    };
    return fork_during<ForksExcluded>(hold, [&] { return done ? 0 : 1; }) == 0;
  };
  // A machine that stalls for longer than the fork's patience spoils one attempt, not three.
  EXPECT_TRUE(attempt() || attempt() || attempt());
}

TEST(Forks, GoOnIfThatThreadWaitsForThem) {
  EXPECT_EQ(fork_during<ForksExcluded>([](std::latch& forked) { forked.wait(); }, [] { return 0; }), 0);
}

TEST(Forks, LeaveAChildKnowingWhetherALockWasHeld) {
  const auto inherited = [] { return base::lock_was_inherited() ? 1 : 0; };
  const auto hold = [](std::latch& forked) { forked.wait(); };
  EXPECT_EQ(fork_during<base::CriticalSection>(hold, inherited), 1);
  EXPECT_EQ(fork_during<std::string>(hold, inherited), 0);
}

}  // namespace
}  // namespace nmtx::platform
