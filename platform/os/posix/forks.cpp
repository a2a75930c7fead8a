#include "platform/forks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <ctime>

#include "platform/base/pages.h"
#include "platform/base/saved_errno.h"
#include "platform/thread_storage.h"

namespace nmtx::platform {
namespace {

constinit std::atomic<pid_t> watched_process{0};
constinit std::atomic<bool> forked{false};
constinit std::atomic<const char*> zero_in_a_child{nullptr};

constinit std::atomic<int> forks_under_way{0};
constinit std::atomic<int> threads_excluding{0};
constinit std::atomic<int> threads_awaiting_forks{0};
constinit std::atomic<bool> exclusion_is_stuck{false};

struct ForkState {
  int exclusions;
  bool forking;
};

[[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] constinit thread_local ForkState fork_state{};

// Counts sleeps and not time, so that patience does not run out while the process is throttled or stopped.
template <typename Condition>
bool wait_patiently(Condition condition) {
  constexpr int kMostSleeps = 8000;
  constexpr timespec kSleep{0, 50'000};
  if (condition()) return true;
  const base::SavedErrno saved;
  int cancellable = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
  bool met = false;
  for (int sleeps = 0; sleeps < kMostSleeps && !met; sleeps++) {
    nanosleep(&kSleep, nullptr);
    met = condition();
  }
  pthread_setcancelstate(cancellable, &cancellable);
  return met;
}

void before_fork() {
  fork_state.forking = true;
  if (in_forked_child()) return;
  // Or else threads that fork by turns would keep those out until their patience ends.
  if (fork_state.exclusions == 0) wait_patiently([] { return threads_awaiting_forks == 0; });
  forks_under_way++;
  const int own = fork_state.exclusions > 0 ? 1 : 0;
  if (!wait_patiently([own] { return threads_excluding <= own || exclusion_is_stuck; }))
    exclusion_is_stuck = true;
}

void after_fork_in_parent() {
  forks_under_way--;
  fork_state.forking = false;
}

void after_fork_in_child() {
  forked = true;
  fork_state.forking = false;
}

bool try_excluding_forks() {
  threads_excluding++;
  if (forks_under_way == 0 || fork_state.forking || in_forked_child()) return true;
  threads_excluding--;
  return false;
}

void mark_page_that_forks_wipe() {
#ifdef MADV_WIPEONFORK
  auto* const page = static_cast<char*>(base::map_pages(base::page_size()));
  if (page == nullptr || madvise(page, base::page_size(), MADV_WIPEONFORK) != 0) return;
  *page = 1;
  zero_in_a_child = page;
#endif
}

}  // namespace

bool watch_forks() noexcept {
  if (pid_t none = 0; !watched_process.compare_exchange_strong(none, getpid())) return true;
  if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0) {
    watched_process = 0;
    return false;
  }
  mark_page_that_forks_wipe();
  return true;
}

bool in_forked_child() noexcept {
  const char* const page = zero_in_a_child;
  return forked || (page != nullptr && *page == 0) || (fork_state.forking && getpid() != watched_process);
}

ForksExcluded::ForksExcluded() noexcept {
  if (fork_state.exclusions == 0 && !try_excluding_forks()) {
    threads_awaiting_forks++;
    if (!wait_patiently(try_excluding_forks)) threads_excluding++;
    threads_awaiting_forks--;
  }
  fork_state.exclusions++;
}

ForksExcluded::ForksExcluded(std::try_to_lock_t) noexcept
    : holds_(fork_state.exclusions > 0 || try_excluding_forks()) {
  if (holds_) fork_state.exclusions++;
}

ForksExcluded::~ForksExcluded() {
  if (holds_ && --fork_state.exclusions == 0 && --threads_excluding == 0) exclusion_is_stuck = false;
}

bool ForksExcluded::by_calling_thread() noexcept { return fork_state.exclusions > 0; }

}  // namespace nmtx::platform
