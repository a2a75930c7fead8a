#include "src/formats/frame_sources.h"

#include <fmt/core.h>

#include <utility>

namespace nmtx::formats {

std::string SourceLine::place() const {
  if (file.empty() || line == 0) return {};
  return fmt::format("{}:{}", file.substr(file.rfind('/') + 1), line);
}

FrameSources::FrameSources(const Stacks& stacks, DebugLookup lookup)
    : stacks_(stacks), lookup_(std::move(lookup)) {}

const std::vector<SourceLine>& FrameSources::of(FrameId id) {
  std::vector<SourceLine>& lines = known_[id];
  if (!lines.empty()) return lines;

  const Frame& frame = stacks_.frames[id];
  if (lookup_ && frame.kind == FrameKind::Native) {
    lines = lookup_(stacks_.modules[frame.module], frame.address);
  }
  if (lines.empty()) lines.push_back({.file = std::string(frame.file), .line = frame.line});

  // The tracker's own name comes first, so that every report calls a function the same.
  std::string& function = lines.back().function;
  if (!frame.function.empty()) function = frame.function;
  if (function.empty()) function = stacks_.label(id);
  return lines;
}

}  // namespace nmtx::formats
