#include "src/analysis/diagnosis/shares.h"

#include <cmath>
#include <map>

namespace nmtx::analysis {
namespace {

// A site that replaces its blocks is sampled anew, so its estimate wanders though it holds no more than
// before.
void discount_sampling_noise(std::vector<Suspect>& suspects, int64_t growth, uint64_t sample_interval) {
  std::vector<Suspect> discounted = suspects;
  for (Suspect& suspect : discounted) {
    const double deviation =
        std::sqrt(2.0 * static_cast<double>(suspect.replaced_bytes) * static_cast<double>(sample_interval));
    suspect.bytes -= std::llround(2 * deviation);
  }
  std::erase_if(discounted, [](const Suspect& suspect) { return suspect.bytes <= 0; });
  if (sum_of(discounted) >= growth / 2) suspects = std::move(discounted);
}

// Leaves suspects that add up to `growth`. What no site accounts for goes to one without a stack.
void share_out(std::vector<Suspect>& suspects, int64_t growth, uint64_t sample_interval) {
  const int64_t net = sum_of(suspects);
  std::erase_if(suspects, [](const Suspect& suspect) { return suspect.bytes <= 0; });
  const int64_t losses = sum_of(suspects) - net;
  if (sample_interval > 0) discount_sampling_noise(suspects, growth, sample_interval);
  take_from_smallest(suspects, std::min(losses, sum_of(suspects) - growth));

  const int64_t sum = sum_of(suspects);
  if (sum > growth || (sample_interval > 0 && sum > 0 && sum >= growth / 2)) {
    for (Suspect& suspect : suspects) {
      suspect.bytes = static_cast<int64_t>(static_cast<double>(suspect.bytes) / static_cast<double>(sum) *
                                           static_cast<double>(growth));
    }
    suspects.front().bytes += growth - sum_of(suspects);  // what rounding lost
  } else if (sum < growth) {
    suspects.push_back({.bytes = growth - sum});
  }
}

std::vector<Suspect> by_frame(const std::vector<Suspect>& stacks) {
  std::map<std::string_view, Suspect> grouped;
  for (const Suspect& stack : stacks)
    grouped.try_emplace(stack.frame, Suspect{stack.frame}).first->second.absorb(stack);
  std::vector<Suspect> suspects;
  suspects.reserve(grouped.size());
  for (auto& [frame, suspect] : grouped) suspects.push_back(std::move(suspect));
  return suspects;
}

// Too large to be the chance of sampling, or to be one of many small comings and goings.
bool is_clear_change(const Suspect& suspect, uint64_t sample_interval, int64_t threshold) {
  const int64_t change = std::abs(suspect.bytes);
  const double deviation = std::sqrt(static_cast<double>(change + 2 * suspect.replaced_bytes) *
                                     static_cast<double>(sample_interval));
  return change > threshold / 4 && static_cast<double>(change) > 4 * deviation;
}

}  // namespace

std::vector<Suspect> share_net_growth(const std::vector<Suspect>& stacks, int64_t net_growth,
                                      uint64_t sample_interval) {
  if (net_growth <= 0) return {};
  std::vector<Suspect> suspects = by_frame(stacks);
  share_out(suspects, net_growth, sample_interval);
  return suspects;
}

std::vector<Suspect> share_growth(std::vector<Suspect> stacks, int64_t net_growth, uint64_t sample_interval,
                                  int64_t threshold) {
  int64_t growth = net_growth;
  const auto set_losses_aside = [&](std::vector<Suspect>& suspects) {
    std::erase_if(suspects, [&](const Suspect& suspect) {
      const bool lost = suspect.bytes < 0 && is_clear_change(suspect, sample_interval, threshold);
      if (lost) growth -= suspect.bytes;
      return lost;
    });
  };
  set_losses_aside(stacks);
  const int64_t growth_of_stacks = growth;
  std::vector<Suspect> frames = by_frame(stacks);
  set_losses_aside(frames);

  // Losses that are spread too thinly to be clear can hide a clear gain all the same.
  std::vector<Suspect> gainers;
  int64_t most = growth_of_stacks;
  for (const Suspect& stack : stacks) {
    most -= std::min<int64_t>(0, stack.bytes);
    if (stack.bytes > 0 && is_clear_change(stack, sample_interval, threshold)) gainers.push_back(stack);
  }
  const int64_t gains = std::min(sum_of(gainers), most);
  const bool hidden = gains - growth > std::max(threshold / 2, gains / 4);
  return share_net_growth(hidden ? gainers : frames, hidden ? gains : growth, sample_interval);
}

}  // namespace nmtx::analysis
