#include "src/model/renumbering.h"

namespace nmtx {
inline namespace model {

Stacks Renumbering::applied_to(const Stacks& table) const {
  Stacks smaller;
  smaller.generation = table.generation + 1;
  smaller.modules = table.modules;
  for (size_t id = 1; id < table.frames.size(); id++) {
    if (frames[id] != 0) smaller.frames.push_back(table.frames[id]);
  }
  for (size_t id = 1; id < table.nodes.size(); id++) {
    if (stacks[id] != 0)
      smaller.nodes.push_back({stacks[table.nodes[id].caller], frames[table.nodes[id].frame]});
  }
  return smaller;
}

}  // namespace model
}  // namespace nmtx
