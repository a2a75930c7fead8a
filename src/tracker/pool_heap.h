// The blocks that a pool hands out of its own chunks. They are kept apart from the chunks, so the first block
// of a chunk does not take the chunk's place.
#pragma once

#include <map>

#include "platform/base/mutex.h"
#include "src/tracker/heap.h"

namespace nmtx::tracker {

class PoolHeap final : public Heap {
 public:
  explicit PoolHeap(const Heap& parent) : Heap(&parent) {}

  // Replaces any blocks that it overlaps, whose release was missed.
  void add(const Block& block);
  // By its first address.
  std::optional<Block> remove(uintptr_t address);

  std::optional<Block> find(uintptr_t address) const override;
  void for_each(base::AddressRange range, const Visit& visit) const override;

 private:
  mutable base::Mutex mutex_{base::LockRank::PoolHeap};
  std::map<uintptr_t, Block> blocks_;
};

}  // namespace nmtx::tracker
