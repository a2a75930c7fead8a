// What the tracker has dropped or switched off, for `statistics` to tell.
#pragma once

#include <array>
#include <atomic>
#include <boost/container/static_vector.hpp>
#include <boost/static_string.hpp>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>
#include <vector>

#include "platform/base/mutex.h"
#include "src/model/statistics.h"

namespace nmtx::tracker {

enum class Event : uint8_t {
  MissedFree,
  LostBlock,
  LostRegion,
  LostStack,
  JavaStackUnavailable,
  AccountOverflow,
  SiteOverflow,
  IgnoredReallocation,
  RefusedAllocation,
};
inline constexpr size_t kEventKinds = static_cast<size_t>(Event::RefusedAllocation) + 1;

class Health {
 public:
  // A new reason replaces the feature's last one, and an empty reason says that it works again.
  void report_degraded(std::string_view feature, std::string_view reason) noexcept;
  std::vector<Degradation> degradations() const;

  void count(Event event) noexcept { counts_[static_cast<size_t>(event)]++; }
  uint64_t count_of(Event event) const { return counts_[static_cast<size_t>(event)]; }
  std::vector<EventCount> event_counts() const;
  void reset_event_counts() noexcept;

 private:
  // It needs no memory to name a feature, since lack of memory is a common reason.
  struct Entry {
    boost::static_string<64> feature;
    std::string reason;
  };

  std::array<std::atomic<uint64_t>, kEventKinds> counts_{};
  mutable base::Mutex mutex_{base::LockRank::Health};
  boost::container::static_vector<Entry, 64> degraded_;
};

// Its message, or "out of memory" for bad_alloc.
const char* reason_of(const std::exception& failure) noexcept;

}  // namespace nmtx::tracker
