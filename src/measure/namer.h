// Names the frames of a tracker's table of stacks, each once.
#pragma once

#include <memory>
#include <vector>

#include "src/model/renumbering.h"
#include "src/model/stacks.h"
#include "src/tracker/stack_table.h"
#include "src/tracker/vm_driver.h"

namespace nmtx::measure {

class Namer {
 public:
  // Holds every stack that was in `table` before the call. `vm` may be null.
  std::shared_ptr<const Stacks> catch_up(const tracker::StackTable& table, const tracker::VmDriver* vm);

  Namer renumbered(const Renumbering& kept) const;
  const Stacks& stacks() const { return stacks_; }

 private:
  void add(const tracker::StackTable::Frame& frame);
  void read_names_again(const tracker::StackTable& table);

  tracker::StackTable::Cursor cursor_;
  Stacks stacks_;
  std::vector<FrameId> unnamed_;
  std::vector<FrameId> unread_;  // native ones, for lack of descriptors or memory
  std::shared_ptr<const Stacks> published_;
};

}  // namespace nmtx::measure
