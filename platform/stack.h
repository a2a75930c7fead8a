// Walks the calling thread's native stack. Safe inside a hook: no loader lock and no host allocation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/stack_cursor.h"

// The build puts one CPU's folder on the include path. Its cpu_stack.h defines, inline:
//   StackCursor caller_cursor() noexcept;  the caller of the function that it is inlined into
//   Step step(StackCursor&) noexcept;
//   uint16_t compact_rule_at(uintptr_t pc) noexcept;  15 bits that say how to step from this frame, or 0
//   bool step_by_compact_rule(StackCursor&, uint16_t) noexcept;  for a frame that `step` has been through
#include "cpu_stack.h"

namespace nmtx::platform {

// Steps out of the tracker's own frames, to the one whose return address is `pc`. False if it is not near.
inline bool step_to(StackCursor& cursor, uintptr_t pc) noexcept {
  constexpr int kMaxOwnFrames = 16;
  for (int steps = 0; cursor.pc != pc; steps++) {
    if (steps == kMaxOwnFrames || step(cursor) != Step::Moved) return false;
  }
  return true;
}

// Fills `pcs` with return addresses, innermost first, from the frame whose return address is `first_pc`.
// The last one may be in generated code. Returns their number, which is at least 1.
size_t capture_stack(uintptr_t first_pc, std::span<uintptr_t> pcs) noexcept;

// The same, from `cursor`, which is at or inside that frame. It is left at the last frame, or all zeros if
// that is one which this walker cannot follow, such as a signal's.
size_t capture_stack_from(StackCursor& cursor, uintptr_t first_pc, std::span<uintptr_t> pcs) noexcept;

// The same through Boost.Stacktrace: the oracle for tests. It may take the loader's lock, so never call it
// from a hook. The tracker's own frames use up some of `pcs`.
size_t capture_stack_portably(uintptr_t first_pc, std::span<uintptr_t> pcs) noexcept;

}  // namespace nmtx::platform
