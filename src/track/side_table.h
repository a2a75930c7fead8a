// The books of the few blocks that a cell cannot describe: sampled ones, large ones, and those of a late
// account.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "src/track/inventory.h"

namespace nmtx::track {

// Its locks leave signals open, which spares every large block four system calls. Only malloc and free take
// them, so a signal handler can meet one only by calling those while it interrupts one: then it gives up.
class SideTable {
 public:
  struct Insertion {
    bool stored = false;
    std::optional<Block> displaced;  // one at the same address, whose free was missed
  };

  Insertion insert(const Block& block) noexcept;

  // Takes no lock for most addresses that are not there.
  std::optional<Block> remove(uintptr_t address) noexcept;

  std::vector<Block> sorted_blocks() const;
  uint64_t size() const;
  uint64_t bytes() const;

 private:
  static constexpr size_t kShards = 256;
  static constexpr size_t kFilterSize = 16;

  // Open addressing with linear probing; address 0 marks a free slot.
  struct alignas(64) Shard {
    size_t slot_of(uintptr_t address) const;
    void erase(size_t slot);
    bool resize(size_t capacity) noexcept;
    void add_to_filter(uintptr_t address, int change);

    mutable std::mutex mutex;
    std::vector<Block> slots;
    size_t used = 0;
    std::array<std::atomic<uint32_t>, kFilterSize> blocks_by_hash{};
  };

  Shard& shard_of(uintptr_t address);

  std::array<Shard, kShards> shards_;
};

}  // namespace nmtx::track
