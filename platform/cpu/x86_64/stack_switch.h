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
  .type nmtx_call_below, @function
nmtx_call_below:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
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
