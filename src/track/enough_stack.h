// Gives a hook room for taking a stack, at the least cost.
#pragma once

#include "platform/alternate_stack.h"
#include "platform/base/pages.h"
#include "src/track/run.h"

namespace nmtx::track {

// Moving to an alternate stack costs two system calls, which a Java thread, and a run that takes a stack at
// every allocation, are spared while the thread's own has room. Any other thread may be in a coroutine whose
// stack is an array within its own.
inline bool has_enough_stack(const Run& run) {
  constexpr size_t kNeeded = size_t{48} << 10;
  const size_t vm_guard_bytes = 4 * base::page_size();
  const auto sp = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return (this_thread.name != nullptr || samples_everything(run)) && sp < this_thread.stack_high &&
         sp > this_thread.stack_low + vm_guard_bytes + kNeeded;
}

template <typename Work>
auto with_enough_stack(const Run& run, Work work) noexcept {
  return has_enough_stack(run) ? work() : platform::on_alternate_stack(work);
}

}  // namespace nmtx::track
