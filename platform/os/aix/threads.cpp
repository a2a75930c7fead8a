// AIX keeps no names for threads.
#include "platform/threads.h"

#include "platform/os/aix/system.h"

namespace nmtx::platform {

uint64_t current_thread_id() noexcept { return aix::system::kernel_thread_id(); }

StackBounds current_stack_bounds() noexcept { return aix::system::thread_stack(); }

uintptr_t stack_end_above(uintptr_t sp) noexcept {
  static thread_local constinit StackBounds bounds;
  if (bounds.high == 0) bounds = current_stack_bounds();
  return sp >= bounds.low && sp < bounds.high ? bounds.high : sp;
}

std::string_view thread_name(uint64_t /*thread_id*/, std::span<char> /*buffer*/) noexcept { return {}; }

std::string_view current_thread_name(std::span<char> /*buffer*/) noexcept { return {}; }

void name_current_thread(const char* /*name*/) noexcept {}

}  // namespace nmtx::platform
