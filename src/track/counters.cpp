#include "src/track/counters.h"

#include <algorithm>
#include <mutex>

#include "platform/alternate_stack.h"
#include "platform/base/append_array.h"
#include "platform/base/immortal.h"
#include "platform/base/mutex.h"
#include "platform/base/pages.h"
#include "src/track/accounts.h"
#include "src/track/run.h"

namespace nmtx::track {

constinit std::array<Peak, kPeakKinds> peaks{};

namespace {

// Every publication writes these, so they share one cache line, and with nothing else.
constinit struct alignas(64) {
  std::array<std::atomic<int64_t>, kPeakKinds> bytes{};
  std::atomic<uint64_t> clock{0};
} totals;

constinit std::atomic<uint64_t> alarm_due{UINT64_MAX};
constinit std::atomic<uint64_t (*)(uint64_t)> clock_alarm{nullptr};

// Tallies pass from a thread that ends to one that starts, figures and all, so a reader never sees them move.
class TallyPool {
 public:
  Tally* take() {
    const std::lock_guard lock(mutex_);
    if (!spare_.empty()) {
      Tally* tallies = spare_.back();
      spare_.pop_back();
      return tallies;
    }
    if (all_.full()) return nullptr;
    const uint32_t place = all_.size() % kThreadsPerMapping;
    if (place == 0) {
      spare_.reserve(all_.size() + kThreadsPerMapping);
      mapping_ = static_cast<Tally*>(base::map_pages(kThreadsPerMapping * kInlineAccounts * sizeof(Tally)));
    }
    if (mapping_ == nullptr) return nullptr;
    return all_[all_.append([&](Tally*& entry) { entry = mapping_ + size_t{place} * kInlineAccounts; })];
  }

  void give_back(Tally* tallies) {
    const std::lock_guard lock(mutex_);
    spare_.push_back(tallies);
  }

  const base::AppendArray<Tally*, kMaxTalliedThreads>& all() const { return all_; }

 private:
  static constexpr uint32_t kThreadsPerMapping = 64;

  base::Mutex mutex_;
  Tally* mapping_ = nullptr;
  std::vector<Tally*> spare_;
  base::AppendArray<Tally*, kMaxTalliedThreads> all_;
};

TallyPool& pool() { return base::immortal<TallyPool>(); }

// Changes to several accounts move the totals once, so that their order cannot make a peak.
class Publication {
 public:
  Publication() = default;
  Publication(const Publication&) = delete;
  Publication& operator=(const Publication&) = delete;

  ~Publication() {
    if (turnover_ != 0) totals.clock += turnover_;
    if (net_ == 0) return;
    move_total(PeakKind::Malloc, net_);
    move_total(PeakKind::Native, net_);
  }

  void add(Account& account, uint64_t allocated, uint64_t freed, int64_t blocks) {
    const auto change = static_cast<int64_t>(allocated - freed);
    raise_to(account.highest_bytes, account.published.add(change, blocks));
    const Run& run = *latest_run();
    if (account.key.ignored || account.key.run != run.number) return;
    if (account.limits != 0) run.limits.publish(account.limits, change);
    net_ += change;
    turnover_ += allocated + freed;
  }

 private:
  int64_t net_ = 0;
  uint64_t turnover_ = 0;
};

// Tries again if the reader lost the CPU between its reads, which would make churn look like growth.
template <typename Counters>
void add_up(MallocCounts& sum, const Counters& counters) {
  constexpr int kAttempts = 8;
  for (int attempt = 1;; attempt++) {
    const uint64_t freed_bytes = counters.freed_bytes;
    const uint64_t freed_blocks = counters.freed_blocks;
    const uint64_t bytes = counters.allocated_bytes;
    const uint64_t blocks = counters.allocated_blocks;
    if (counters.freed_blocks != freed_blocks && attempt < kAttempts) continue;
    sum.live_bytes += static_cast<int64_t>(bytes - freed_bytes);
    sum.live_blocks += static_cast<int64_t>(blocks - freed_blocks);
    sum.allocated_bytes += static_cast<int64_t>(bytes);
    sum.allocated_blocks += static_cast<int64_t>(blocks);
    return;
  }
}

}  // namespace

void move_total(PeakKind kind, int64_t bytes) noexcept {
  Peak& peak = peak_of(kind);
  if (!raise_to(peak.highest, totals.bytes[static_cast<size_t>(kind)] += bytes)) return;
  peak.number++;
  peak.time_ms = elapsed_ms();
  peak.time_bytes = totals.clock.load();
}

void count_allocation(AccountId id, uint64_t size) noexcept {
  Account& account = accounts()[id];
  account.allocated_bytes += size;
  account.allocated_blocks++;
  Publication().add(account, size, 0, 1);
}

void count_free(AccountId id, uint64_t size) noexcept {
  Account& account = accounts()[id];
  account.freed_bytes += size;
  account.freed_blocks++;
  Publication().add(account, 0, size, -1);
}

bool acquire_tallies(ThreadState& thread) noexcept try {
  thread.tallies = pool().take();
  return thread.tallies != nullptr;
} catch (const std::bad_alloc&) {
  return false;
}

void release_tallies(ThreadState& thread) noexcept {
  if (thread.tallies == nullptr) return;
  close_fast_path(thread);
  publish_tallies(thread);
  pool().give_back(std::exchange(thread.tallies, nullptr));
}

void publish_tallies(ThreadState& thread) noexcept {
  if (thread.tallies == nullptr) return;
  AccountTable& table = accounts();
  Publication publication;
  for (AccountId id = 1, end = std::min(table.end(), kInlineAccounts); id < end; id++) {
    Tally& tally = thread.tallies[id];
    const uint64_t allocated = tally.allocated_bytes - tally.published_allocated_bytes;
    const uint64_t freed = tally.freed_bytes - tally.published_freed_bytes;
    if (allocated == 0 && freed == 0) continue;
    const uint64_t blocks = tally.allocated_blocks - tally.freed_blocks - tally.published_live_blocks;
    tally.published_allocated_bytes += allocated;
    tally.published_freed_bytes += freed;
    tally.published_live_blocks += blocks;
    publication.add(table[id], allocated, freed, static_cast<int64_t>(blocks));
  }
}

uint64_t byte_clock() noexcept { return totals.clock; }

void set_byte_clock_alarm(uint64_t due, uint64_t (*alarm)(uint64_t)) noexcept {
  clock_alarm = alarm;
  alarm_due = alarm != nullptr ? due : UINT64_MAX;
}

void ring_due_alarm() noexcept {
  uint64_t due = alarm_due;
  // Whoever swaps the due time out rings; others go on.
  if (due == UINT64_MAX || totals.clock < due || !alarm_due.compare_exchange_strong(due, UINT64_MAX)) return;
  const auto alarm = clock_alarm.load();
  if (alarm == nullptr) return;
  uint64_t ringing = UINT64_MAX;
  alarm_due.compare_exchange_strong(ringing,
                                    platform::on_alternate_stack([=] { return alarm(totals.clock); }));
}

void reset_published_totals() noexcept {
  totals.clock = 0;
  for (std::atomic<int64_t>& total : totals.bytes) total = 0;
  for (Peak& peak : peaks) {
    peak.highest = 0;
    peak.time_ms = 0;
    peak.time_bytes = 0;
    peak.number++;
  }
}

std::vector<MallocCounts> read_counters() {
  std::vector<MallocCounts> counts(accounts().end());
  for (AccountId id = 1; id < counts.size(); id++) add_up(counts[id], accounts()[id]);
  const size_t inline_end = std::min<size_t>(counts.size(), kInlineAccounts);
  for (uint32_t thread = 0; thread < pool().all().size(); thread++) {
    for (AccountId id = 1; id < inline_end; id++) add_up(counts[id], pool().all()[thread][id]);
  }
  // A block that one thread allocates and another frees during the walk may be seen only as freed.
  for (MallocCounts& each : counts) {
    each.live_bytes = std::max<int64_t>(each.live_bytes, 0);
    each.live_blocks = std::max<int64_t>(each.live_blocks, 0);
  }
  return counts;
}

uint32_t tallied_threads() noexcept { return pool().all().size(); }

}  // namespace nmtx::track
