// Shares one holder's growth, which is exact, out among its stacks, whose figures may be samples.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "src/analysis/diagnosis/suspects.h"

namespace nmtx::analysis {

// One suspect for each application frame that grew, and one without a stack for what no site accounts for.
// They add up to `net_growth`, plus whatever other stacks clearly gave up meanwhile.
std::vector<Suspect> share_growth(std::vector<Suspect> stacks, int64_t net_growth, uint64_t sample_interval,
                                  int64_t threshold);

// The same where one stack's loss is another's gain, so that only `net_growth` is shared.
std::vector<Suspect> share_net_growth(const std::vector<Suspect>& stacks, int64_t net_growth,
                                      uint64_t sample_interval);

template <typename Part>
int64_t sum_of(const std::vector<Part>& parts) {
  return std::accumulate(parts.begin(), parts.end(), int64_t{0},
                         [](int64_t sum, const Part& part) { return sum + part.bytes; });
}

// Takes `excess` from the smallest parts first: where some grew and others shrank, those are the noise.
template <typename Part>
void take_from_smallest(std::vector<Part>& parts, int64_t excess) {
  std::ranges::stable_sort(parts, std::greater(), &Part::bytes);
  for (; excess > 0 && !parts.empty(); parts.pop_back()) {
    if (parts.back().bytes > excess) {
      parts.back().bytes -= excess;
      return;
    }
    excess -= parts.back().bytes;
  }
}

}  // namespace nmtx::analysis
