// What the hooks keep for each thread. It starts out zeroed, which sends a thread's first call to the slow
// path.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

#include "platform/thread_storage.h"

namespace nmtx::track {

// One thread's share of one account: a cache line that only this thread writes. Readers take the figures as
// they find them, so relaxed order is enough.
struct alignas(64) Tally {
  std::atomic<uint64_t> allocated_bytes;
  std::atomic<uint64_t> allocated_blocks;
  std::atomic<uint64_t> freed_bytes;
  std::atomic<uint64_t> freed_blocks;
  // The same, as last published.
  uint64_t published_allocated_bytes;
  uint64_t published_freed_bytes;
  uint64_t published_live_blocks;
};

struct alignas(platform::kThreadStorageAlignment) ThreadState {
  // A call stays on the fast path while its size is below the budget. A budget is never more than the bytes
  // until the next sample or the next publishing, and is 0 whenever the thread has no tallies.
  uint64_t allocation_budget;
  uint64_t free_budget;
  Tally* tallies;
  const std::atomic<uint64_t>* callers;  // the fast path's owner cache; an empty one inside a scope

  uint64_t until_sample;  // beyond the allocation budget
  uint64_t random;
  const char* scope;
  const char* name;
  uintptr_t stack_low;  // both 0 if they are not known
  uintptr_t stack_high;
  uint32_t run;  // the one that `until_sample` was drawn for
  uint8_t calls_without_tallies;
  uint8_t java_stack_slot;  // from 1
  bool tallies_changed;     // the fast path has been open since they were published
  bool untracked;
  bool in_hook;  // allocations pass through, but a signal handler's mappings are counted
  bool holds_side_table;
  bool exiting;
};

// A few words only: all libraries loaded at run time share under 2 KB of such storage. Any other kind would
// allocate on first use.
[[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] extern constinit thread_local ThreadState this_thread;

// Sets one of the thread's flags for a while. The fences are for a signal handler that reads it.
class ScopedFlag {
 public:
  explicit ScopedFlag(bool& flag) : flag_(flag), before_(flag) {
    flag_ = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~ScopedFlag() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    flag_ = before_;
  }
  ScopedFlag(const ScopedFlag&) = delete;
  ScopedFlag& operator=(const ScopedFlag&) = delete;

 private:
  bool& flag_;
  bool before_;
};

inline void close_fast_path(ThreadState& thread) {
  thread.until_sample += thread.allocation_budget;
  thread.allocation_budget = 0;
  thread.free_budget = 0;
}

}  // namespace nmtx::track
