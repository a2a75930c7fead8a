#include "platform/os/linux/last_thread.h"

#include <pthread.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>
#include <new>
#include <thread>

#include "platform/process.h"
#include "platform/threads.h"

namespace nmtx::platform {
namespace {

constinit pid_t watched_pid = 0;

bool only_background_threads_remain() try {
  const BackgroundThreads before = background_threads();
  const std::optional<ProcessInfo> process = process_info(watched_pid);
  // The kernel goes on counting a main thread that has ended.
  return process && background_threads() == before && process->threads == before.begun - before.ended + 1;
} catch (const std::bad_alloc&) {
  return false;
}

void on_main_thread_exit(void* /*unused*/) {
  if (getpid() != watched_pid || background_threads().begun == 0) return;
  const auto exit_when_alone = [] {
    do {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    } while (!only_background_threads_remain());
    std::exit(0);
  };
  if (!start_background_thread("nmtx exit", exit_when_alone)) exit_when_alone();
}

}  // namespace

void exit_with_last_host_thread() noexcept {
  pthread_key_t key = 0;
  if (current_thread_id() != static_cast<uint64_t>(getpid()) ||
      pthread_key_create(&key, on_main_thread_exit) != 0)
    return;
  watched_pid = getpid();
  pthread_setspecific(key, &watched_pid);
}

}  // namespace nmtx::platform
