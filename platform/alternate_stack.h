// Stacks of the tracker's own. A hook may be called on a coroutine's or a signal handler's stack, whose size
// nothing tells, so its deep calls run on one of these.
#pragma once

#include <type_traits>

namespace nmtx::platform {

// Signals are deferred meanwhile, since a handler may judge the thread by its stack pointer. With no memory
// for a stack, `function` runs where it is. It must not throw, and errno is as it leaves it.
void call_on_alternate_stack(void (*function)(void* context), void* context) noexcept;

// A walk of the host's stack must start from a cursor that was taken before this call.
template <typename Work>
std::invoke_result_t<Work> on_alternate_stack(Work work) noexcept {
  if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
    call_on_alternate_stack([](void* context) { (*static_cast<Work*>(context))(); }, &work);
  } else {
    std::invoke_result_t<Work> result{};
    on_alternate_stack([&] { result = work(); });
    return result;
  }
}

}  // namespace nmtx::platform
