#include "src/tracker/process_tracker.h"

#include <atomic>

namespace nmtx::tracker {

constinit thread_local ThreadState this_thread{};

namespace {

constinit std::atomic<bool> has_been_started{false};

}  // namespace

bool start(const Settings& settings, LimitListener on_limit_passed) noexcept {
  if (platform::in_forked_child()) return false;
  const Untracked untracked;
  Tracker& tracker = process_tracker();
  has_been_started = true;
  platform::on_modules_changed(
      [](const platform::Module* unloaded) { process_tracker().modules_changed(unloaded); });
  return tracker.start(settings, on_limit_passed);
}

bool running() noexcept { return has_been_started && process_tracker().running(); }

const Run* latest_run() noexcept { return has_been_started ? process_tracker().latest_run() : nullptr; }

}  // namespace nmtx::tracker
