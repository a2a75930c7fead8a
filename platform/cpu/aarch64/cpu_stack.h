// Part of platform/stack.h.
#pragma once

#include "platform/binary/elf/cfi_step.h"

namespace nmtx::platform {

[[gnu::always_inline]] inline StackCursor caller_cursor() noexcept {
  // The frame record may lie anywhere in the frame, so only the compiler knows where the caller's begins.
#if __has_builtin(__builtin_sponentry)
  const void* sp = __builtin_sponentry();
#else
  const void* sp = __builtin_dwarf_cfa();
#endif
  return {.pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0)),
          .sp = reinterpret_cast<uintptr_t>(sp),
          .fp = *static_cast<const uintptr_t*>(__builtin_frame_address(0))};
}

// A saved return address may be signed. The instruction does nothing on CPUs that cannot sign.
inline uintptr_t without_signature(uintptr_t return_address) noexcept {
  register uintptr_t link asm("x30") = return_address;
  asm("hint 7  // xpaclri" : "+r"(link));
  return link;
}

inline Step step(StackCursor& cursor) noexcept {
  const Step moved = step_by_cfi(cursor);
  cursor.pc = without_signature(cursor.pc);
  return moved;
}

inline uint16_t compact_rule_at(uintptr_t /*pc*/) noexcept { return 1; }

inline bool step_by_compact_rule(StackCursor& cursor, uint16_t /*rule*/) noexcept {
  return step(cursor) == Step::Moved;
}

}  // namespace nmtx::platform
