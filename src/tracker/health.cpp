#include "src/tracker/health.h"

#include <algorithm>
#include <mutex>

#include "platform/base/heap.h"
#include "platform/base/string_pool.h"

namespace nmtx::tracker {
namespace {

// In the order of Event.
constexpr std::array<EventCount, kEventKinds> kEvents = {{
    {"missed_frees", "blocks that were freed out of sight, found when their address was used again"},
    {"lost_blocks", "blocks left uncounted for lack of memory"},
    {"lost_regions", "mappings and threads left uncounted for lack of room"},
    {kLostStacks, "stacks left out for lack of room"},
    {"java_stacks_unavailable", "stacks whose Java frames could not be taken"},
    {"account_overflows", "calls charged to the overflow account"},
    {kSiteOverflows, "samples kept without their stack, since the table of sites was full"},
    {"ignored_reallocations", "reallocations of ignored blocks"},
    {"refused_allocations", "allocations that MallocLimit failed"},
}};

constexpr const char* kOutOfMemory = "out of memory";  // short enough for a string to hold by itself

}  // namespace

void Health::report_degraded(std::string_view feature, std::string_view reason) noexcept {
  Entry entry;
  entry.feature.assign(feature.data(), std::min(feature.size(), entry.feature.capacity()));
  try {
    entry.reason = reason;
  } catch (const std::bad_alloc&) {
    entry.reason = kOutOfMemory;
  }
  const std::lock_guard lock(mutex_);
  const auto known = std::ranges::find(degraded_, entry.feature, &Entry::feature);
  if (known != degraded_.end()) degraded_.erase(known);
  if (!reason.empty() && degraded_.size() < degraded_.capacity()) degraded_.push_back(std::move(entry));
}

std::vector<Degradation> Health::degradations() const {
  std::vector<Degradation> list;
  const std::lock_guard lock(mutex_);
  list.reserve(degraded_.size());
  for (const auto& [feature, reason] : degraded_) list.push_back({feature.c_str(), reason});
  return list;
}

std::vector<EventCount> Health::event_counts() const {
  std::vector<EventCount> events(kEvents.begin(), kEvents.end());
  for (size_t i = 0; i < events.size(); i++) events[i].count = counts_[i];
  // These two are of the whole process, since names outlive a run.
  events.push_back({"lost_names", "times that a name could not be read or kept", base::lost_names()});
  events.push_back(
      {"failed_own_allocations", "allocations of the tracker's own that failed", base::heap_refusals()});
  return events;
}

void Health::reset_event_counts() noexcept {
  for (std::atomic<uint64_t>& each : counts_) each = 0;
}

const char* reason_of(const std::exception& failure) noexcept {
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? kOutOfMemory : failure.what();
}

}  // namespace nmtx::tracker
