#include "src/model/stacks.h"

#include <fmt/core.h>

namespace nmtx {
inline namespace model {

Stacks::Stacks() {
  modules.push_back({});
  frames.push_back({});
  nodes.push_back({});
}

std::vector<FrameId> Stacks::frames_of(StackId stack) const {
  std::vector<FrameId> path;
  for (; stack != 0; stack = nodes[stack].caller) path.push_back(nodes[stack].frame);
  return path;
}

std::string Stacks::label(FrameId id) const {
  const Frame& frame = frames[id];
  if (frame.kind == FrameKind::Native && frame.function.empty()) {
    const Module& module = modules[frame.module];
    return fmt::format("{}+{:#x}", module.name, frame.address - module.bias);
  }
  if (frame.file.empty() || frame.line == 0) return std::string(frame.function);
  return fmt::format("{}({}:{})", frame.function, frame.file, frame.line);
}

}  // namespace model
}  // namespace nmtx
