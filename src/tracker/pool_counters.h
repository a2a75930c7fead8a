// Memory that a program hands out from pools of its own, as the program reports it.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "platform/base/mutex.h"
#include "src/model/snapshot.h"

namespace nmtx::tracker {

inline constexpr size_t kMaxPools = 1024;

using PoolCounter = std::atomic<int64_t>;

class PoolCounters {
 public:
  // The bytes in use of the pool with this name. The counter keeps its place and its value when tracking
  // stops and starts again. Null for a new name once there are kMaxPools.
  PoolCounter* of(std::string_view name);

  // By name.
  std::vector<Pool> balances() const;

 private:
  mutable base::PlainMutex mutex_{base::LockRank::PoolCounters};
  std::map<std::string_view, PoolCounter> counters_;
};

}  // namespace nmtx::tracker
