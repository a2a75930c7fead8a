#include "src/tracker/pool_counters.h"

#include <mutex>

#include "platform/base/string_pool.h"

namespace nmtx::tracker {

PoolCounter* PoolCounters::of(std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const auto known = counters_.find(name); known != counters_.end()) return &known->second;
  return counters_.size() < kMaxPools ? &counters_[base::intern(name)] : nullptr;
}

std::vector<Pool> PoolCounters::balances() const {
  const std::lock_guard lock(mutex_);
  std::vector<Pool> balances;
  balances.reserve(counters_.size());
  for (const auto& [name, bytes] : counters_) balances.push_back({name, bytes.load()});
  return balances;
}

}  // namespace nmtx::tracker
