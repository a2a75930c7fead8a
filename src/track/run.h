// The state of the present run, from track::start to track::stop, as the slow paths need it.
#pragma once

#include <atomic>
#include <cstdint>

#include "platform/base/mutex.h"
#include "platform/forks.h"
#include "src/track/function_filter.h"
#include "src/track/ids.h"
#include "src/track/limits.h"
#include "src/track/thread_state.h"
#include "src/track/tracker.h"

namespace nmtx::track {

// Fixed once published, and never freed: a hook may still be reading an earlier one.
struct Run {
  const Run* earlier = nullptr;
  uint32_t number = 0;
  Settings settings;
  FunctionFilter filter;
  Limits limits;
  int64_t started_ms = 0;  // on the steady clock
  AccountId overflow_account = 0;
  AccountId unsafe_account = 0;
};

struct RunState {
  std::atomic<const Run*> latest{nullptr};
  std::atomic<const Run*> active{nullptr};
  // An allocation may skip the careful path, since neither its stack nor its Java frames matter.
  std::atomic<bool> shortcuts_allowed{false};
  std::atomic<bool> may_refuse{false};  // the active run has an `oom` limit
  std::atomic<int> full_sampling_requests{0};
  std::atomic<int64_t> pid{0};
};

[[gnu::visibility("hidden")]] extern constinit RunState run_state;

bool pid_has_changed() noexcept;

using platform::in_forked_child;

// Stopped or not; null before the first.
inline const Run* latest_run() noexcept { return run_state.latest; }

// False where a hook must not wait for a lock.
inline bool may_lock() noexcept { return base::locks_held == 0 && !in_forked_child(); }

// Null unless the calling thread's mappings are to be counted now.
inline const Run* mapping_run() noexcept {
  return !this_thread.untracked && may_lock() ? run_state.active.load() : nullptr;
}

// The same for its allocations.
inline const Run* counting_run() noexcept { return this_thread.in_hook ? nullptr : mapping_run(); }

inline bool samples_everything(const Run& run) noexcept {
  return (run.settings.mode == Mode::Detail && run.settings.sample_interval == 0) ||
         run_state.full_sampling_requests > 0;
}

}  // namespace nmtx::track
