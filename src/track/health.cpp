#include "src/track/health.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/container/static_vector.hpp>
#include <boost/static_string.hpp>
#include <mutex>

#include "platform/base/heap.h"
#include "platform/base/immortal.h"
#include "platform/base/mutex.h"
#include "platform/base/string_pool.h"
#include "src/track/accounts.h"
#include "src/track/counters.h"
#include "src/track/run.h"
#include "src/track/unreached_vm.h"

namespace nmtx::track {
namespace {

// In the order of Event.
constexpr std::array<EventCount, 9> kEvents = {{
    {"missed_frees", "blocks that were freed out of sight, found when their address was used again"},
    {"lost_blocks", "blocks left uncounted for lack of memory"},
    {"lost_regions", "mappings and threads left uncounted for lack of room"},
    {"lost_stacks", "stacks left out for lack of room"},
    {"java_stacks_unavailable", "stacks whose Java frames could not be taken"},
    {"account_overflows", "calls charged to the overflow account"},
    {"site_overflows", "samples kept without their stack, since the table of sites was full"},
    {"ignored_reallocations", "reallocations of ignored blocks"},
    {"refused_allocations", "allocations that MallocLimit failed"},
}};

constinit std::array<std::atomic<uint64_t>, kEvents.size()> counts{};

constexpr const char* kOutOfMemory = "out of memory";  // short enough for a string to hold by itself

// It needs no memory to name a feature, since lack of memory is a common reason.
struct Degradations {
  struct Entry {
    boost::static_string<64> feature;
    std::string reason;
  };

  base::Mutex mutex;
  boost::container::static_vector<Entry, 64> list;
};

}  // namespace

void report_degraded(std::string_view feature, std::string_view reason) noexcept {
  auto& degraded = base::immortal<Degradations>();
  auto& list = degraded.list;
  Degradations::Entry entry;
  entry.feature.assign(feature.data(), std::min(feature.size(), entry.feature.capacity()));
  try {
    entry.reason = reason;
  } catch (const std::bad_alloc&) {
    entry.reason = kOutOfMemory;
  }
  const std::lock_guard lock(degraded.mutex);
  const auto known = std::ranges::find(list, entry.feature, &Degradations::Entry::feature);
  if (known != list.end()) list.erase(known);
  if (!reason.empty() && list.size() < list.capacity()) list.push_back(std::move(entry));
}

const char* reason_of(const std::exception& failure) noexcept {
  return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? kOutOfMemory : failure.what();
}

std::vector<Degradation> degradations() {
  auto& degraded = base::immortal<Degradations>();
  std::vector<Degradation> list;
  if (vm_is_unreached()) list.push_back({kJavaSideFeature, kJavaSideReason});
  const std::lock_guard lock(degraded.mutex);
  list.reserve(list.size() + degraded.list.size());
  for (const auto& [feature, reason] : degraded.list) list.push_back({feature.c_str(), reason});
  return list;
}

void count(Event event) noexcept { counts[static_cast<size_t>(event)]++; }

std::vector<EventCount> event_counts() {
  std::vector<EventCount> events(kEvents.begin(), kEvents.end());
  for (size_t i = 0; i < events.size(); i++) events[i].count = counts[i];
  // These two are of the whole process, since names outlive a run.
  events.push_back({"lost_names", "times that a name could not be read or kept", base::lost_names()});
  events.push_back(
      {"failed_own_allocations", "allocations of the tracker's own that failed", base::heap_refusals()});

  // The counters have these, with each reallocation as a free and an allocation.
  MallocCounts ignored;
  const std::vector<MallocCounts> by_account = read_counters();
  for (AccountId id = 1; id < by_account.size(); id++) {
    const AccountKey& key = accounts()[id].key;
    if (!key.ignored || key.run != latest_run()->number) continue;
    ignored.allocated_blocks += by_account[id].allocated_blocks;
    ignored.live_blocks += by_account[id].live_blocks;
  }
  const auto reallocations =
      static_cast<int64_t>(events[static_cast<size_t>(Event::IgnoredReallocation)].count);
  const int64_t allocations = std::max<int64_t>(ignored.allocated_blocks - reallocations, 0);
  const int64_t frees = std::max<int64_t>(allocations - ignored.live_blocks, 0);
  events.push_back(
      {"ignored_allocations", "allocations in an ignored function", static_cast<uint64_t>(allocations)});
  events.push_back({"ignored_frees", "frees of ignored blocks", static_cast<uint64_t>(frees)});
  return events;
}

void reset_event_counts() noexcept {
  for (std::atomic<uint64_t>& each : counts) each = 0;
}

}  // namespace nmtx::track
