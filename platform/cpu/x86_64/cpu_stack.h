// Part of platform/stack.h.
#pragma once

#include "platform/binary/elf/cfi_step.h"

namespace nmtx::platform {

[[gnu::always_inline]] inline StackCursor caller_cursor() noexcept {
  // Asking for the frame's address makes the compiler keep the caller's frame pointer and return address
  // there.
  const auto* frame = static_cast<const uintptr_t*>(__builtin_frame_address(0));
  return {.pc = frame[1], .sp = reinterpret_cast<uintptr_t>(frame + 2), .fp = frame[0]};
}

inline Step step(StackCursor& cursor) noexcept { return step_by_cfi(cursor); }

// A compact rule is this, or the frame's size and the saved frame pointer's depth, in words.
inline constexpr uint16_t kFramePointerRule = 1;
inline constexpr unsigned kRuleDepthBits = 7;

inline uint16_t compact_rule_at(uintptr_t pc) noexcept {
  const FrameRule rule = frame_rule_at(pc);
  if (rule.return_address_below != 8) return 0;
  if (rule.base == FrameRule::Base::FramePointer)
    return rule.cfa_offset == 16 && rule.frame_pointer_below == 16 ? kFramePointerRule : 0;
  const unsigned size = rule.cfa_offset / 8;
  const unsigned depth = rule.frame_pointer_below / 8;
  const bool fits = size != 0 && size < 256 && depth >> kRuleDepthBits == 0;
  return rule.base == FrameRule::Base::StackPointer && fits ? size << kRuleDepthBits | depth : 0;
}

[[gnu::no_sanitize_address]] inline bool step_by_compact_rule(StackCursor& cursor, uint16_t rule) noexcept {
  if (rule == kFramePointerRule) {
    const auto* frame = reinterpret_cast<const uintptr_t*>(cursor.fp);
    cursor = {.pc = frame[1], .sp = cursor.fp + 16, .fp = frame[0]};
    return true;
  }
  const auto* end = reinterpret_cast<const uintptr_t*>(cursor.sp) + (rule >> kRuleDepthBits);
  const int depth = rule % (1 << kRuleDepthBits);
  cursor = {
      .pc = end[-1], .sp = reinterpret_cast<uintptr_t>(end), .fp = depth != 0 ? end[-depth] : cursor.fp};
  return true;
}

}  // namespace nmtx::platform
