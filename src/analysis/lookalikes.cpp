#include "src/analysis/lookalikes.h"

namespace nmtx::analysis {

Snapshot Lookalikes::folded(Snapshot snapshot) {
  for (Site& site : snapshot.sites) site.stack = stand_in_for(site.stack);
  return snapshot;
}

StackId Lookalikes::stand_in_for(StackId stack) {
  std::vector<StackId> unseen;
  for (; !stand_ins_.contains(stack); stack = stacks_.nodes[stack].caller) unseen.push_back(stack);
  StackId stand_in = stand_ins_[stack];
  for (; !unseen.empty(); unseen.pop_back()) {
    const StackId node = unseen.back();
    const Frame& frame = stacks_.frames[stacks_.nodes[node].frame];
    const uint64_t address = frame.function.empty() ? frame.address : 0;
    const Reading reading(stand_in, frame.module, frame.line, address, frame.function, frame.file);
    stand_in = stand_ins_[node] = first_with_.try_emplace(reading, node).first->second;
  }
  return stand_in;
}

}  // namespace nmtx::analysis
