// How a table of stacks shrinks to those that are still needed.
#pragma once

#include <cstddef>
#include <vector>

#include "src/model/ids.h"
#include "src/model/stacks.h"

namespace nmtx {
inline namespace model {

// The new id for each old one, or 0 if it goes. What stays keeps its order.
struct Renumbering {
  // Keeps the stacks that are `needed`, with their callers and frames. node_at(id) gives a StackNode.
  template <typename NodeAt>
  static Renumbering keeping(std::vector<bool> needed, size_t frame_count, NodeAt node_at) {
    Renumbering kept{std::vector<StackId>(needed.size()), std::vector<FrameId>(frame_count)};
    for (auto id = static_cast<StackId>(needed.size() - 1); id > 0; id--) {
      if (!needed[id]) continue;
      const StackNode node = node_at(id);
      needed[node.caller] = true;
      kept.frames[node.frame] = 1;
    }
    for (size_t id = 1; id < needed.size(); id++) kept.stacks[id] = needed[id] ? ++kept.last_stack : 0;
    for (FrameId last = 0; FrameId & frame : kept.frames) frame = frame != 0 ? ++last : 0;
    return kept;
  }

  // The next generation of `table`, which may lack the newest stacks.
  Stacks applied_to(const Stacks& table) const;

  std::vector<StackId> stacks;
  std::vector<FrameId> frames;
  StackId last_stack = 0;
};

}  // namespace model
}  // namespace nmtx
