// Reads a module's call frame information (.eh_frame) to learn how to get from one frame to its caller.
#pragma once

#include <cstdint>
#include <span>

namespace nmtx::platform {

// The caller's stack pointer (the CFA) is a register plus an offset, and saved registers lie below it.
struct FrameRule {
  enum class Base : uint32_t {
    StackPointer,
    FramePointer,
    // GCC's frame with a realigned stack: the CFA is saved `cfa_offset` below the frame pointer, which points
    // at the caller's.
    Realigned,
    NoCaller,
    Unknown,
  };

  Base base : 3;
  uint32_t cfa_offset : 29;
  uint16_t return_address_below;
  uint16_t frame_pointer_below;  // 0 if the function leaves the register alone
};

inline constexpr FrameRule kNoCaller{FrameRule::Base::NoCaller, 0, 0, 0};
inline constexpr FrameRule kUnknownRule{FrameRule::Base::Unknown, 0, 0, 0};

// The rule in force at `pc`. `index` is the module's .eh_frame_hdr. Nothing outside `segment` is read.
FrameRule find_frame_rule(std::span<const uint8_t> segment, const uint8_t* index, uintptr_t pc) noexcept;

}  // namespace nmtx::platform
