#include "src/track/side_table.h"

#include <algorithm>
#include <utility>

#include "platform/alternate_stack.h"
#include "platform/base/hash.h"
#include "src/track/health.h"
#include "src/track/thread_state.h"

namespace nmtx::track {
namespace {

constexpr size_t kSmallestShard = 16;

// The low bits choose the filter's counter.
size_t home_slot(uintptr_t address, size_t capacity) {
  return (base::hash_of(address) >> 32) & (capacity - 1);
}

}  // namespace

size_t SideTable::Shard::slot_of(uintptr_t address) const {
  size_t slot = home_slot(address, slots.size());
  while (slots[slot].address != 0 && slots[slot].address != address) slot = (slot + 1) & (slots.size() - 1);
  return slot;
}

// Pulls later entries into the gap, so that no probe is cut short by it.
void SideTable::Shard::erase(size_t slot) {
  const size_t mask = slots.size() - 1;
  for (size_t next = (slot + 1) & mask; slots[next].address != 0; next = (next + 1) & mask) {
    const size_t from_home = (next - home_slot(slots[next].address, slots.size())) & mask;
    if (from_home < ((next - slot) & mask)) continue;
    slots[slot] = slots[next];
    slot = next;
  }
  slots[slot].address = 0;
  used--;
}

bool SideTable::Shard::resize(size_t capacity) noexcept {
  return platform::on_alternate_stack([&] {
    try {
      std::vector<Block> old(capacity);
      old.swap(slots);
      for (const Block& block : old) {
        if (block.address != 0) slots[slot_of(block.address)] = block;
      }
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  });
}

// Only the lock's holder writes, and a reader asks about a block that it holds, so relaxed order is enough.
void SideTable::Shard::add_to_filter(uintptr_t address, int change) {
  std::atomic<uint32_t>& count = blocks_by_hash[base::hash_of(address) % kFilterSize];
  count.store(count.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
}

// Neighbours share a shard, so threads with arenas of their own seldom meet.
SideTable::Shard& SideTable::shard_of(uintptr_t address) {
  constexpr unsigned kNeighbourhoodBits = 18;
  return shards_[base::hash_of(address >> kNeighbourhoodBits) % kShards];
}

SideTable::Insertion SideTable::insert(const Block& block) noexcept {
  if (this_thread.holds_side_table) return {};
  const ScopedFlag holding(this_thread.holds_side_table);
  Shard& shard = shard_of(block.address);
  const std::lock_guard lock(shard.mutex);
  const size_t capacity = shard.slots.size();
  if (shard.used * 4 >= capacity * 3 && !shard.resize(std::max(capacity * 2, kSmallestShard))) return {};
  const Block before = std::exchange(shard.slots[shard.slot_of(block.address)], block);
  if (before.address != 0) return {true, before};
  shard.used++;
  shard.add_to_filter(block.address, 1);
  return {true};
}

std::optional<Block> SideTable::remove(uintptr_t address) noexcept {
  Shard& shard = shard_of(address);
  if (shard.blocks_by_hash[base::hash_of(address) % kFilterSize] == 0) return std::nullopt;
  if (this_thread.holds_side_table) {
    count(Event::MissedFree);
    return std::nullopt;
  }
  const ScopedFlag holding(this_thread.holds_side_table);
  const std::lock_guard lock(shard.mutex);
  const size_t slot = shard.slot_of(address);
  const Block block = shard.slots[slot];
  if (block.address == 0) return std::nullopt;
  shard.erase(slot);
  shard.add_to_filter(address, -1);
  if (shard.slots.size() > kSmallestShard && shard.used * 8 < shard.slots.size())
    shard.resize(shard.slots.size() / 2);
  return block;
}

std::vector<Block> SideTable::sorted_blocks() const {
  std::vector<Block> blocks;
  blocks.reserve(size() * 9 / 8);
  for (const Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    std::ranges::copy_if(shard.slots, std::back_inserter(blocks),
                         [](const Block& block) { return block.address != 0; });
  }
  std::ranges::sort(blocks, {}, &Block::address);
  return blocks;
}

uint64_t SideTable::size() const {
  uint64_t total = 0;
  for (const Shard& shard : shards_) {
    for (const auto& count : shard.blocks_by_hash) total += count;
  }
  return total;
}

uint64_t SideTable::bytes() const {
  uint64_t total = sizeof(*this);
  for (const Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    total += shard.slots.size() * sizeof(Block);
  }
  return total;
}

}  // namespace nmtx::track
