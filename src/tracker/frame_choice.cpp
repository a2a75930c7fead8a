#include "src/tracker/frame_choice.h"

#include <algorithm>
#include <utility>

namespace nmtx::tracker {
namespace {

// Takes frames in the order of their worth, while they and the notes for the gaps between them fit.
class FramePicker {
 public:
  FramePicker(size_t count, size_t room) : kept_(count), room_(room) {}

  bool keep(size_t at) {
    if (kept_[at]) return true;
    const bool after_gap = at > 0 && !kept_[at - 1];
    const bool before_gap = at + 1 < kept_.size() && !kept_[at + 1];
    // The frame replaces its gap's note, and leaves a note on each side where the gap goes on.
    const size_t used = used_ + (after_gap ? 1 : 0) + (before_gap ? 1 : 0);
    if (used > room_) return false;
    used_ = used;
    kept_[at] = true;
    return true;
  }

  void keep_ends(size_t inner, size_t outer) {
    for (size_t at = 0; at < inner; at++) keep(at);
    for (size_t taken = 1; taken <= outer; taken++) keep(kept_.size() - taken);
  }

  std::vector<bool> fill_from_innermost() && {
    keep_ends(kept_.size(), 0);
    return std::move(kept_);
  }

 private:
  std::vector<bool> kept_;
  size_t room_;
  size_t used_ = 1;
};

std::vector<bool> choose_native_frames(size_t count, size_t room) {
  if (count <= room) return std::vector(count, true);
  FramePicker picker(count, room);
  picker.keep_ends(0, std::max<size_t>(room / 4, 1));
  return std::move(picker).fill_from_innermost();
}

std::vector<bool> choose_java_frames(std::span<const void* const> sources, size_t room) {
  if (sources.size() <= room) return std::vector(sources.size(), true);
  FramePicker picker(sources.size(), room);
  picker.keep_ends(room / 3, room / 6);
  // A jar's innermost frame is where it called out, and the frame before that is what it called.
  std::vector<const void*> seen{nullptr};
  for (size_t at = 0; at < sources.size(); at++) {
    if (std::ranges::find(seen, sources[at]) != seen.end()) continue;
    seen.push_back(sources[at]);
    if (!picker.keep(at)) break;
    if (at > 0) picker.keep(at - 1);
  }
  picker.keep_ends(0, room / 4);
  return std::move(picker).fill_from_innermost();
}

}  // namespace

FrameChoice choose_frames(size_t native_count, std::span<const void* const> java_sources, size_t depth,
                          bool ends_in_note) {
  if (depth < kLeastDepthForBothEnds) {
    const size_t native = std::min(native_count, depth);
    return {std::vector(native, true), std::vector(std::min(java_sources.size(), depth - native), true)};
  }
  const size_t room = depth - (ends_in_note ? 1 : 0);
  // Neither kind of frame crowds out the other.
  const size_t java_share = std::min(java_sources.size(), room * 5 / 8);
  const size_t native_room = std::min(native_count, room - java_share);
  return {choose_native_frames(native_count, native_room),
          choose_java_frames(java_sources, room - native_room)};
}

}  // namespace nmtx::tracker
