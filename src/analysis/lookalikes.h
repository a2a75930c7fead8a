// Two calls from one native function have stacks that differ in an address, and read the same. A report that
// shows no addresses should show them as one.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "src/model/snapshot.h"

namespace nmtx::analysis {

class Lookalikes {
 public:
  explicit Lookalikes(const Stacks& stacks) : stacks_(stacks) {}

  // Gives all sites whose stacks read the same one of those stacks, and the same one at each call.
  Snapshot folded(Snapshot snapshot);

 private:
  // The caller's stand-in, then what shows of the frame.
  using Reading = std::tuple<StackId, uint32_t, uint32_t, uint64_t, std::string_view, std::string_view>;

  StackId stand_in_for(StackId stack);

  const Stacks& stacks_;
  std::map<Reading, StackId> first_with_;
  std::unordered_map<StackId, StackId> stand_ins_ = {{0, 0}};
};

}  // namespace nmtx::analysis
