#include "src/formats/collapsed.h"

#include <map>
#include <unordered_map>
#include <vector>

#include "platform/ascii.h"
#include "src/analysis/grouping.h"
#include "src/formats/text.h"

namespace nmtx::formats {
namespace {

// The format has no quoting: a semicolon would split the frame, and some readers take "#" for a comment.
std::string one_frame(std::string_view name) {
  std::string frame;
  for (const char letter : printable(name)) {
    if (letter == ';' || (letter == '#' && frame.empty())) {
      append(frame, "\\x{:02x}", int{letter});
    } else {
      frame += letter;
    }
  }
  return frame;
}

std::string fold(const std::vector<SourceLine>& lines) {
  std::vector<std::string> frames;
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const std::string place = line->place();
    frames.push_back(
        one_frame(place.empty() ? line->function : fmt::format("{} ({})", line->function, place)));
  }
  return ascii::join(frames, ";");
}

}  // namespace

std::string collapsed_stacks(const Snapshot& snapshot, bool by_thread, const DebugLookup& lookup) {
  FrameSources sources(*snapshot.stacks, lookup);
  std::unordered_map<FrameId, std::string> folded;
  std::map<std::string, int64_t> stacks;
  for (const Site& site : analysis::merged_sites(snapshot, by_thread)) {
    if (site.bytes <= 0 || !analysis::is_allocation(snapshot, site)) continue;
    const std::string thread = one_frame(fmt::format("[{}]", site.thread));
    std::vector<std::string_view> frames;
    if (by_thread) frames.emplace_back(thread);
    const std::vector<FrameId> path = snapshot.stacks->frames_of(site.stack);
    for (auto id = path.rbegin(); id != path.rend(); ++id) {
      std::string& text = folded[*id];
      if (text.empty()) text = fold(sources.of(*id));
      frames.emplace_back(text);
    }
    if (path.empty()) frames.emplace_back("[no stack]");
    stacks[ascii::join(frames, ";")] += site.bytes;
  }

  std::string text;
  for (const auto& [stack, bytes] : stacks) append(text, "{} {}\n", stack, bytes);
  return text;
}

}  // namespace nmtx::formats
