#include "src/snapshot/capture.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>

#include "platform/base/heap.h"
#include "platform/base/immortal.h"
#include "platform/base/string_pool.h"
#include "platform/process.h"
#include "src/snapshot/command_line.h"
#include "src/snapshot/live_stacks.h"
#include "src/track/accounts.h"
#include "src/track/blocks.h"
#include "src/track/counters.h"
#include "src/track/mappings.h"
#include "src/track/pools.h"
#include "src/track/run.h"
#include "src/track/sites.h"
#include "src/track/stack_table.h"

namespace nmtx::snapshot {
namespace {

struct Description {
  std::mutex mutex;
  Process process;
};

std::string_view text_of(const char* pooled) { return pooled != nullptr ? pooled : ""; }

int64_t whole_blocks(int64_t parts) { return (parts + track::kPartsPerBlock / 2) / track::kPartsPerBlock; }

template <typename T>
T* find_by_id(std::vector<T>& sorted, uint32_t id) {
  const auto found = std::ranges::lower_bound(sorted, id, {}, &T::id);
  return found != sorted.end() && found->id == id ? &*found : nullptr;
}

// Takes one snapshot. Sites are listed first and accounts and stacks after them, so that whatever a site
// refers to is there.
class Capture {
 public:
  Capture() {
    auto& description = base::immortal<Description>();
    const std::lock_guard lock(description.mutex);
    taken.process = description.process;
    taken.process.pid = track::run_state.pid;
    taken.process.has_stacks = track::settings().mode == track::Mode::Detail;
    taken.process.sample_interval = track::settings().sample_interval;
  }

  template <typename Fill>
  void add_sites(Fill fill) {
    const track::SiteTable& table = track::sites();
    const SiteId end = table.end();
    taken.sites.reserve(end);
    for (SiteId id = 1; id < end; id++) {
      const track::SiteKey& key = table[id].key;
      if (!is_of_this_run(key.account)) continue;
      fill(taken.sites.emplace_back(Site{id, key.kind, key.stack, key.account, text_of(key.thread)}),
           table[id]);
    }
  }

  template <typename Fill>
  void add_accounts(AccountId end, Fill fill) {
    for (AccountId id = 1; id < end; id++) {
      if (!is_of_this_run(id)) continue;
      const track::Account& source = track::accounts()[id];
      const track::AccountKey& key = source.key;
      Account account{id, key.owner, key.category, text_of(key.scope), key.ignored, source.approximate};
      fill(taken.accounts.emplace_back(account), source);
    }
  }

  Snapshot taken;

 private:
  bool is_of_this_run(AccountId id) const {
    return run_ != nullptr && track::accounts()[id].key.run == run_->number;
  }

  const track::Run* run_ = track::latest_run();
};

void set_live(Site& site, track::Level::Value live) {
  site.bytes = std::max<int64_t>(live.bytes, 0);
  site.blocks = std::max<int64_t>(whole_blocks(live.count), 0);
}

void add_threads(Snapshot& taken) {
  for (const track::ThreadRecord& thread : track::threads()) {
    const auto bytes = static_cast<int64_t>(thread.stack_high - thread.stack_low);
    if (Account* account = find_by_id(taken.accounts, thread.account)) {
      account->usage.stack_bytes += bytes;
      account->usage.threads++;
    }
    if (Site* site = find_by_id(taken.sites, thread.site)) {
      site->bytes += bytes;
      site->blocks++;
    }
  }
}

// An account is made as soon as a frame is judged, whether or not anything is ever charged to it.
void drop_unused_accounts(Snapshot& taken) {
  std::vector<bool> has_site(track::accounts().end());
  for (const Site& site : taken.sites) has_site[site.account] = true;
  std::erase_if(taken.accounts,
                [&](const Account& each) { return each.usage == Usage() && !has_site[each.id]; });
}

template <typename Table>
Statistics::Table row_of(std::string_view name, const Table& table) {
  return {name, table.end() - 1, Table::kCapacity - 1, table.bytes()};
}

std::vector<Statistics::FunctionName> names_of(const std::deque<track::FunctionFilter::Pattern>& patterns) {
  std::vector<Statistics::FunctionName> names;
  names.reserve(patterns.size());
  for (const auto& pattern : patterns) names.push_back({pattern.text, pattern.matched});
  return names;
}

}  // namespace

void describe_process(bool attached) {
  using namespace std::chrono;
  const std::string shown = CommandLine::of_process(getpid(), platform::own_arguments()).text();
  auto& description = base::immortal<Description>();
  const std::lock_guard lock(description.mutex);
  description.process = {
      .command = base::intern(shown),
      .started_unix_ms = duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count(),
      .attached = attached};
}

Snapshot capture(Depth depth) {
  Capture capture;
  Snapshot& taken = capture.taken;
  taken.time_ms = track::elapsed_ms();
  taken.time_bytes = static_cast<int64_t>(track::byte_clock());
  if (depth == Depth::Sites) {
    capture.add_sites([&](Site& site, const track::Site& source) {
      set_live(site, source.live.now());
      site.allocated_bytes = source.allocated_bytes;
      site.allocated_blocks = whole_blocks(source.allocated_parts);
      if (site.kind != SiteKind::Malloc || site.bytes == 0) return;
      const double born_ms =
          1000 * static_cast<double>(source.byte_seconds) / static_cast<double>(site.bytes);
      site.born_ms = static_cast<int64_t>(std::min(born_ms, static_cast<double>(taken.time_ms)));
    });
  }
  const std::vector<track::MallocCounts> counts = track::read_counters();
  capture.add_accounts(static_cast<AccountId>(counts.size()),
                       [&](Account& account, const track::Account& source) {
                         const track::MallocCounts& malloc = counts[account.id];
                         const track::Level::Value mapped = source.mapped.now();
                         account.usage = {malloc.live_bytes,       malloc.live_blocks, malloc.allocated_bytes,
                                          malloc.allocated_blocks, mapped.bytes,       mapped.count};
                         account.peak_malloc_bytes = std::max(source.highest_bytes.load(), malloc.live_bytes);
                       });
  add_threads(taken);
  drop_unused_accounts(taken);
  taken.peak_malloc_bytes =
      std::max(track::peak_of(track::PeakKind::Malloc).highest.load(), taken.total().malloc_bytes);
  for (const track::PoolBalance& pool : track::pool_balances())
    taken.pools.push_back({pool.name, pool.bytes});
  if (depth == Depth::Sites) taken.stacks = live_stacks();
  return std::move(taken);
}

Snapshot capture_peak(track::PeakKind kind) {
  constexpr int kAttempts = 4;
  const track::Peak& peak = track::peak_of(kind);
  for (int attempt = 1;; attempt++) {
    const uint64_t number = peak.number;
    Capture capture;
    Snapshot& taken = capture.taken;
    taken.time_ms = peak.time_ms;
    taken.time_bytes = static_cast<int64_t>(peak.time_bytes);
    capture.add_sites(
        [&](Site& site, const track::Site& source) { set_live(site, source.live.at_peak(kind)); });
    capture.add_accounts(track::accounts().end(), [&](Account& account, const track::Account& source) {
      const track::Level::Value malloc = source.published.at_peak(kind);
      const track::Level::Value mapped = source.mapped.at_peak(kind);
      account.usage = {.malloc_bytes = std::max<int64_t>(malloc.bytes, 0),
                       .malloc_blocks = std::max<int64_t>(malloc.count, 0),
                       .mapped_bytes = mapped.bytes,
                       .committed_bytes = mapped.count};
    });
    // While memory is still rising, the last attempt is as good as the present figures.
    if (peak.number != number && attempt < kAttempts) continue;
    drop_unused_accounts(taken);
    taken.peak_malloc_bytes = track::peak_of(track::PeakKind::Malloc).highest;
    taken.stacks = live_stacks();
    return std::move(taken);
  }
}

Statistics capture_statistics() {
  const uint64_t threads = track::tallied_threads();
  const uint64_t tally_bytes =
      threads * std::min(track::accounts().end(), track::kInlineAccounts) * sizeof(track::Tally);
  const uint64_t cell_bytes = track::cell_index.resident_bytes();
  Statistics statistics{
      .own_bytes = base::heap_bytes_in_use() + cell_bytes + tally_bytes,
      .tables = {row_of("accounts", track::accounts()),
                 row_of("sites", track::sites()),
                 row_of("frames", track::stack_table().frames()),
                 row_of("stack nodes", track::stack_table().nodes()),
                 {"block index", 0, 0, cell_bytes},
                 {"sampled and large blocks", track::side_table().size(), 0, track::side_table().bytes()},
                 {"regions", track::region_count(), track::kMaxRegions,
                  track::region_count() * sizeof(track::RegionMap::Piece)},
                 {"thread counters", threads, track::kMaxTalliedThreads, tally_bytes},
                 {"names", 0, 0, base::string_pool_bytes()}},
      .events = track::event_counts(),
      .degraded = track::degradations()};
  if (const track::Run* run = track::latest_run()) {
    for (const track::Limits::Limit& limit : run->limits.all()) {
      if (!limit.matched)
        statistics.degraded.push_back(
            {"MallocLimit", "no category or owner has been named " + limit.name + " so far"});
    }
    statistics.alloc_functions = names_of(run->filter.alloc_functions());
    statistics.ignore_functions = names_of(run->filter.ignore_functions());
  }
  return statistics;
}

}  // namespace nmtx::snapshot
