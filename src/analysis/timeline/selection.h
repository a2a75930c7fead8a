// Picks the moments that a report has room to show in full.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>

#include "src/model/history.h"

namespace nmtx::analysis {

// The serials of the last moment, and of the first with changes in each of `parts` equal parts of the time.
inline std::set<uint64_t> evenly_spread(const History& history, size_t parts) {
  const Clock clock = history.clock();
  const std::vector<Moment>& moments = history.moments();
  const int64_t start = moments.front().time(clock);
  const int64_t width = (moments.back().time(clock) - start) / static_cast<int64_t>(parts) + 1;
  std::set<uint64_t> serials{moments.back().serial};
  int64_t next = start;
  for (const Moment& moment : moments) {
    if (!moment.changes || moment.time(clock) < next) continue;
    serials.insert(moment.serial);
    next = start + ((moment.time(clock) - start) / width + 1) * width;
  }
  return serials;
}

}  // namespace nmtx::analysis
