#include "src/tracker/pool_heap.h"

#include <mutex>
#include <vector>

namespace nmtx::tracker {

void PoolHeap::add(const Block& block) {
  const std::lock_guard lock(mutex_);
  auto at = blocks_.insert_or_assign(block.address, block).first;
  if (at != blocks_.begin() && std::prev(at)->second.holds(block.address)) blocks_.erase(std::prev(at));
  for (++at; at != blocks_.end() && block.holds(at->first);) at = blocks_.erase(at);
}

std::optional<Block> PoolHeap::remove(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  const auto removed = blocks_.extract(address);
  return removed.empty() ? std::nullopt : std::optional(removed.mapped());
}

std::optional<Block> PoolHeap::find(uintptr_t address) const {
  const std::lock_guard lock(mutex_);
  const auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin() || !std::prev(after)->second.holds(address)) return std::nullopt;
  return std::prev(after)->second;
}

void PoolHeap::for_each(base::AddressRange range, const Visit& visit) const {
  constexpr size_t kBatch = 256;
  for (std::vector<Block> batch;; batch.clear()) {
    std::unique_lock lock(mutex_);
    for (auto at = blocks_.lower_bound(range.start);
         at != blocks_.end() && at->first < range.end && batch.size() < kBatch; ++at)
      batch.push_back(at->second);
    lock.unlock();
    if (batch.empty()) return;
    range.start = batch.back().address + 1;
    visit(batch);
  }
}

}  // namespace nmtx::tracker
