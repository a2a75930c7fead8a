// Part of platform/stack.h. The back chain needs no tables, and leads on through generated code.
#pragma once

#include "platform/cpu/powerpc/back_chain.h"
#include "platform/stack_cursor.h"
#include "platform/threads.h"

namespace nmtx::platform {

[[gnu::always_inline]] inline StackCursor caller_cursor() noexcept {
  return {.pc = reinterpret_cast<uintptr_t>(__builtin_return_address(0)),
          .sp = *static_cast<const uintptr_t*>(__builtin_frame_address(0))};
}

inline Step step(StackCursor& cursor) noexcept {
  const std::span stack(reinterpret_cast<const std::byte*>(cursor.sp),
                        stack_end_above(cursor.sp) - cursor.sp);
  const auto caller =
      powerpc::BackChain(stack, cursor.sp, {.order = std::endian::native}).caller_of(cursor.sp);
  if (!caller) return Step::End;
  cursor = {.pc = caller->pc, .sp = caller->sp};
  return Step::Moved;
}

inline uint16_t compact_rule_at(uintptr_t /*pc*/) noexcept { return 1; }

inline bool step_by_compact_rule(StackCursor& cursor, uint16_t /*rule*/) noexcept {
  return step(cursor) == Step::Moved;
}

}  // namespace nmtx::platform
