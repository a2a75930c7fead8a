// The state of the present run, from Tracker::start to Tracker::stop, as the slow paths need it.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "platform/base/mutex.h"
#include "platform/forks.h"
#include "src/model/settings.h"
#include "src/tracker/function_filter.h"
#include "src/tracker/limits.h"
#include "src/tracker/thread_state.h"
#include "src/tracker/vm_driver.h"

namespace nmtx::tracker {

// Fixed once published. It lasts as long as the Tracker, since a hook may still be reading an earlier one.
struct Run {
  int64_t elapsed_ms() const noexcept;

  std::unique_ptr<const Run> earlier;
  uint32_t number = 0;
  Settings settings;
  FunctionFilter filter;
  Limits limits;
  int64_t started_ms = 0;  // on the steady clock
  uint32_t overflow_account = 0;
  uint32_t unsafe_label = 0;
};

int64_t steady_ms() noexcept;

// False where a hook must not wait for a lock.
inline bool may_lock() noexcept { return base::locks_held == 0 && !platform::in_forked_child(); }

struct RunState {
  // Null unless the thread's mappings are to be counted now.
  const Run* for_mappings_of(const ThreadState& thread) const noexcept {
    return thread.suspension != Suspension::All && may_lock() ? active.load() : nullptr;
  }

  const Run* for_allocations_of(const ThreadState& thread) const noexcept {
    return thread.suspension == Suspension::None ? for_mappings_of(thread) : nullptr;
  }

  // What is given up is counted even while tracking is stopped, so that all is right if it starts again.
  bool has_tables() const noexcept { return latest != nullptr && !platform::in_forked_child(); }

  bool samples_everything(const Run& run) const noexcept {
    return (run.settings.mode == TrackingMode::Detail && run.settings.sample_interval == 0) ||
           full_sampling_requests > 0;
  }

  std::atomic<const Run*> latest{nullptr};  // stopped or not; null before the first
  std::atomic<const Run*> active{nullptr};
  std::atomic<VmDriver*> vm{nullptr};
  std::atomic<bool> fast_path_allowed{false};  // neither a call's stack nor its Java frames matter
  std::atomic<bool> may_refuse{false};         // the active run has an `oom` limit
  std::atomic<int> full_sampling_requests{0};
  std::atomic<int64_t> pid{0};
};

}  // namespace nmtx::tracker
