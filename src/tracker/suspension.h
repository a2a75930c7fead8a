// Lets a thread's calls pass through the hooks for a while.
#pragma once

#include <algorithm>
#include <atomic>

#include "platform/signals.h"
#include "src/tracker/thread_state.h"

namespace nmtx::tracker {

// The fences are for a signal handler that enters a hook.
class Suspended {
 public:
  Suspended(ThreadState& thread, Suspension suspension) : thread_(thread), before_(thread.suspension) {
    thread.suspension = std::max(before_, suspension);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~Suspended() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread_.suspension = before_;
  }
  Suspended(const Suspended&) = delete;
  Suspended& operator=(const Suspended&) = delete;

  bool is_outermost() const { return before_ == Suspension::None; }

 private:
  ThreadState& thread_;
  Suspension before_;
};

// For the tracker's own work: what the C library allocates for it is not counted. Signals wait meanwhile, or
// else a handler's calls would go uncounted too.
class OwnWork {
 public:
  explicit OwnWork(ThreadState& thread) noexcept : suspended_(thread, Suspension::All) {
    close_fast_path(thread);
  }

 private:
  platform::SignalsDeferred deferred_;
  Suspended suspended_;
};

}  // namespace nmtx::tracker
