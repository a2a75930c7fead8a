#include "src/tracker/sampler.h"

#include <algorithm>

#include "tests/tracker/fixture.h"

namespace nmtx::tracker {
namespace {

constexpr uint64_t kInterval = 4096;

// The Kolmogorov-Smirnov distance to the exponential distribution, at the 0.1% level.
TEST(SampleDistances, AreExponential) {
  constexpr size_t kDraws = 50'000;
  constexpr uint64_t kMean = 1 << 19;
  uint64_t random = 1;
  std::vector<uint64_t> draws(kDraws);
  for (uint64_t& draw : draws) draw = draw_sample_distance(random, kMean);
  std::ranges::sort(draws);
  double distance = 0;
  for (size_t i = 0; i < kDraws; i++) {
    const double expected = -std::expm1(-static_cast<double>(draws[i]) / kMean);
    distance = std::max(distance, std::abs(expected - static_cast<double>(i) / kDraws));
  }
  EXPECT_LT(distance, 1.95 / std::sqrt(kDraws));
}

class Sampler : public TrackerTest, public testing::WithParamInterface<std::vector<uint64_t>> {};

// Each size of the cycle has a scope of its own, so that a bias for one and against another cannot cancel
// out.
TEST_P(Sampler, EstimatesEachSizeWithoutBias) {
  start({.sample_interval = kInterval, .stack_depth = 2});
  thread_.state.run = tracker_->latest_run()->number;
  thread_.state.random = 7;
  thread_.state.until_sample = kInterval;

  const std::vector<uint64_t>& sizes = GetParam();
  const uint64_t rounds =
      std::clamp<uint64_t>(4000 * kInterval / std::ranges::min(sizes), 4000, 300'000 / sizes.size());
  const uintptr_t address = FakeThread::fresh_address(std::ranges::max(sizes));
  std::vector<const char*> scopes(sizes.size());
  for (size_t i = 1; i < sizes.size(); i++) scopes[i] = tracker_->names().scope(std::to_string(i));
  for (uint64_t i = 0; i < rounds * sizes.size(); i++) {
    swap_scope(thread_.state, scopes[i % sizes.size()]);
    thread_.release(thread_.allocate_at(address, sizes[i % sizes.size()]));
  }

  for (size_t i = 0; i < sizes.size(); i++) {
    double estimate = 0;
    tables().sites.for_each([&](const Site& site) {
      if (site.account->key.scope == scopes[i]) estimate += static_cast<double>(site.allocated_bytes);
    });
    const double chance = -std::expm1(-static_cast<double>(sizes[i]) / kInterval);
    const double deviation = std::sqrt((1 - chance) / (chance * static_cast<double>(rounds)));
    EXPECT_NEAR(estimate / static_cast<double>(rounds * sizes[i]), 1, 4 * deviation + 1e-4)
        << "size " << sizes[i];
  }
}

INSTANTIATE_TEST_SUITE_P(Sizes, Sampler,
                         testing::Values(std::vector<uint64_t>{24}, std::vector<uint64_t>{kInterval},
                                         std::vector<uint64_t>{3 * kInterval}, std::vector<uint64_t>{1 << 20},
                                         // These add up to the interval, which would fool a fixed stride.
                                         std::vector<uint64_t>{96, kInterval - 96},
                                         std::vector<uint64_t>{200, 40'000}));

}  // namespace
}  // namespace nmtx::tracker
