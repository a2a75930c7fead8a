// Which frames of a stack are kept when it is deeper than NMTStackDepth.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace nmtx::tracker {

// Below this depth only the innermost frames are kept.
inline constexpr size_t kLeastDepthForBothEnds = 16;

// Innermost first. Each run of false is to be shown as one note. Frames past the end are dropped without one.
struct FrameChoice {
  std::vector<bool> native;
  std::vector<bool> java;
};

// Keeps both ends of the native frames and of the Java ones, and between those the calls that lead from one
// jar into another. Frames and notes come to at most `depth`. `java_sources` has each Java frame's code
// source, or null if that is of no interest.
FrameChoice choose_frames(size_t native_count, std::span<const void* const> java_sources, size_t depth,
                          bool ends_in_note);

}  // namespace nmtx::tracker
