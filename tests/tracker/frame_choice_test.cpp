#include "src/tracker/frame_choice.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>

namespace nmtx::tracker {
namespace {

size_t frames_and_notes(const std::vector<bool>& kept) {
  size_t shown = 0;
  for (size_t at = 0; at < kept.size(); at++) shown += kept[at] || at == 0 || kept[at - 1] ? 1 : 0;
  return shown;
}

TEST(FrameChoice, FillsTheDepthAndKeepsBothEndsOfEachKind) {
  const std::array<char, 40> jars{};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; round++) {
    const size_t depth = kLeastDepthForBothEnds + random() % 100;
    const size_t native = random() % 200;
    const size_t notes = random() % 2;
    std::vector<const void*> sources(random() % 200);
    for (const void*& source : sources) source = &jars[random() % (1 + round % jars.size())];

    const FrameChoice choice = choose_frames(native, sources, depth, notes != 0);
    ASSERT_EQ(frames_and_notes(choice.native) + frames_and_notes(choice.java) + notes,
              std::min(depth, native + sources.size() + notes))
        << round;
    for (const std::vector<bool>& kept : {choice.native, choice.java})
      ASSERT_TRUE(kept.empty() || (kept.front() && kept.back())) << round;
  }
}

}  // namespace
}  // namespace nmtx::tracker
