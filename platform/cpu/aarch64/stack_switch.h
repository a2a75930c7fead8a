// Part of platform/os/posix/alternate_stack.cpp.
#pragma once

#include <cstddef>
#include <span>

extern "C" [[gnu::visibility("hidden")]] void nmtx_call_below(void* context, void (*function)(void*),
                                                              std::byte* top) noexcept;

// The frame pointer leads back, so a debugger sees through to the caller's stack.
asm(R"(
  .pushsection .text
  .p2align 4
  .globl nmtx_call_below
  .hidden nmtx_call_below
  .type nmtx_call_below, %function
nmtx_call_below:
  .cfi_startproc
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size nmtx_call_below, . - nmtx_call_below
  .popsection
)");

namespace nmtx::platform {

inline void call_on_stack(std::span<std::byte> stack, void (*function)(void*), void* context) noexcept {
  nmtx_call_below(context, function, stack.data() + stack.size());
}

}  // namespace nmtx::platform
