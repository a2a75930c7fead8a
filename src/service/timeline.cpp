#include "src/service/timeline.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <mutex>
#include <thread>

#include "platform/base/immortal.h"
#include "platform/base/saved_errno.h"
#include "platform/container.h"
#include "platform/files.h"
#include "platform/interpose.h"
#include "platform/memory_map.h"
#include "src/formats/text.h"
#include "src/measure/statistics.h"
#include "src/model/thinning.h"
#include "src/service/ledger_schedule.h"
#include "src/service/limit_watch.h"
#include "src/service/process_observer.h"
#include "src/service/recorder.h"
#include "src/service/worker.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::service::timeline {
namespace {

using namespace std::chrono_literals;
using measure::Depth;
using measure::JavaNames;

constexpr auto kAlarmPatience = 5s;
constexpr auto kFirstRecordPatience = 1s;
constexpr auto kLastLedgerPatience = 3s;
constexpr auto kLastRecordPatience = 5s;
constexpr auto kLastJobPatience = 200ms;
constexpr auto kLimitPeriod = 200ms;
constexpr auto kSurgePeriod = 25ms;
constexpr int64_t kLeastSurgeBytes = int64_t{32} << 20;
constexpr auto kSecondLookDelay = 20ms;
constexpr int64_t kLongestLaunchMs = 10'000;
constexpr auto kHookRefreshPeriod = 1s;
constexpr auto kLongestReclaimPeriod = 1s;

Gauges read_gauges() {
  Gauges gauges{.rss_bytes = platform::process_resident_bytes()};
  if (const std::optional<platform::ContainerMemory> container = platform::read_container()) {
    gauges.container_limit_bytes = container->limit_bytes;
    if (container->page_cache_bytes) gauges.container_used_bytes = container->unreclaimable_bytes();
  }
  return gauges;
}

double thread_cpu_ms() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<double>(used.tv_sec) * 1e3 + static_cast<double>(used.tv_nsec) / 1e6;
}

// Room for about 32 moments in which every site changes, within fixed bounds.
HistoryLimits limits_for(const Snapshot& snapshot) {
  constexpr size_t kLeastDetail = size_t{1} << 20;
  HistoryLimits limits;
  limits.detail_bytes =
      std::min(limits.detail_bytes, kLeastDetail + 32 * snapshot.sites.size() * sizeof(Site));
  return limits;
}

using PeakVersions = std::array<std::optional<uint64_t>, tracker::kPeakKinds>;

void update_peaks(History& history, PeakVersions& known_versions) {
  for (const auto& [landmark, kind] : {std::pair(Landmark::MallocPeak, PeakKind::Malloc),
                                       std::pair(Landmark::NativePeak, PeakKind::Native)}) {
    const uint64_t version = observer().version_of_peak(kind);
    if (known_versions[static_cast<size_t>(kind)] == version) continue;
    Snapshot peak = observer().capture_peak(kind);
    const std::shared_ptr<const Snapshot> known = history.landmark(landmark);
    if (!known || known->accounts != peak.accounts || known->sites != peak.sites)
      history.set_landmark(landmark, std::make_shared<Snapshot>(std::move(peak)));
    known_versions[static_cast<size_t>(kind)] = version;
  }
}

Snapshot capture_with_ledger(JavaNames names) {
  Snapshot now = observer().capture(Depth::Sites, names);
  now.ledger = observer().take_ledger(now);
  return now;
}

tracker::Totals& totals() { return tracker::process_tracker().tables().totals; }

void on_pressure() noexcept;
uint64_t on_byte_clock(uint64_t clock) noexcept;

// One run's. Whatever can block for long has a thread of its own, so that the ticks go on meanwhile.
class Timeline : public std::enable_shared_from_this<Timeline> {
 public:
  explicit Timeline(const commands::Flags& flags)
      : interval_(flags.record_interval_ms),
        records_(!flags.record_file.empty()),
        history_(flags.time_unit == commands::TimeUnit::Bytes ? Clock::Bytes : Clock::Milliseconds) {
    if (records_) recorder_.emplace(recording_path(flags.record_file), flags.record_max_size);
    if (flags.print_near_limit) limit_watch_.emplace();
    history_.append(observer().capture(Depth::Sites), read_gauges());
  }

  void start() {
    const std::shared_ptr<Timeline> self = shared_from_this();
    ledgers_.start("nmtx-ledger", "resident history", [self] { self->take_ledger(); });
    hooks_.start("nmtx-modules", "hook refresh", platform::refresh_hooks, kHookRefreshPeriod);
    reclaimer_.start(
        "nmtx-reclaim", "reclaiming", [self] { self->reclaim(); },
        interval_ > kLongestReclaimPeriod ? std::optional(kLongestReclaimPeriod) : std::nullopt);
    tracker::process_tracker().malloc_heap().on_pressure(on_pressure);
    if (limit_watch_)
      limits_.start(
          "nmtx-limit", "PrintNMTNearLimit", [self] { self->check_limit(); }, kLimitPeriod);
    if (history_.clock() == Clock::Bytes) {
      byte_marks_.start("nmtx-byte-clock", "byte clock", [self] { self->add_byte_mark(); });
      totals().set_alarm(next_byte_cell(history_.latest().time_bytes), on_byte_clock);
    }
    ticks_.start(
        "nmtx-timeline", "timeline", [self] { self->tick(); }, interval_);
    if (records_) ticks_.run(kFirstRecordPatience);
    if (records_ && interval_ > kSurgePeriod) {
      surges_.start(
          "nmtx-surge", "recording of surges", [self] { self->check_for_surge(); }, kSurgePeriod);
    }
  }

  void stop(Worker::Duration patience_for_each_job) noexcept {
    if (stopping_.exchange(true)) return;
    totals().set_alarm(0, nullptr);
    if (records_) ticks_.run(kLastRecordPatience);
    for (Worker* worker : {&ticks_, &ledgers_, &byte_marks_, &limits_, &surges_, &hooks_, &reclaimer_})
      worker->stop(patience_for_each_job);
  }

  bool left_brief_recording() { return closed_ && recorder_ && last_moment().time_ms < kLongestLaunchMs; }

  void discard_if_brief() {
    if (left_brief_recording()) recorder_->discard();
  }

  // The allocating thread waits, so that the moment is the same in every run.
  void mark_byte_clock() noexcept {
    if (byte_marks_.run(byte_marks_late_ ? 0ms : kAlarmPatience) || stopping_ ||
        byte_marks_late_.exchange(true))
      return;
    tracker::report_degraded("byte clock", "a moment came late, so the timeline may differ from run to run");
  }

  void reclaim_soon() noexcept { reclaimer_.run(0ms); }

  std::shared_ptr<const Snapshot> take_landmark(Landmark which) {
    // Its stacks must keep their ids until the history has it.
    landmarks_under_way_++;
    const std::unique_ptr<Timeline, void (*)(Timeline*)> until_kept(
        this, [](Timeline* self) { self->landmarks_under_way_--; });
    auto snapshot = std::make_shared<const Snapshot>(capture_with_ledger(JavaNames::Awaited));
    const std::lock_guard lock(mutex_);
    history_.set_landmark(which, snapshot);
    if (records_ && which == Landmark::Baseline) ticks_.run(0ms);
    return snapshot;
  }

  Moment last_moment() {
    const std::lock_guard lock(mutex_);
    return history_.moments().back();
  }

  History up_to_now() {
    std::unique_lock lock(mutex_);
    History history = history_;
    lock.unlock();
    if (stopping_) return history;
    PeakVersions none;
    update_peaks(history, none);
    history.append(observer().capture(Depth::Sites), read_gauges());
    return history;
  }

 private:
  void tick() {
    if (ended_) return;
    // The file comes first, so that a run that is killed at once has one.
    if (std::exchange(first_tick_, false) && recorder_) {
      record();
      if (!stopping_) return;
    }
    ended_ = stopping_;

    const bool hurried = surging_.exchange(false);
    if (ended_ ? recorder_.has_value() : !hurried && ledger_is_due(read_gauges())) {
      ledgers_.run(ended_ ? kLastLedgerPatience : interval_ / 4);
    }
    reclaim();
    // A later record can name a Java method that this one could not, unless this is the last.
    add_moment(ended_, ended_ ? JavaNames::Awaited : JavaNames::AsKnown);
    if (recorder_) record();
    closed_ = ended_;
  }

  void reclaim() {
    observer().reclaim();
    const std::lock_guard lock(mutex_);
    if (landmarks_under_way_ == 0 && !stopping_) observer().compact_stacks(history_);
  }

  bool ledger_is_due(const Gauges& gauges) {
    const std::lock_guard lock(mutex_);
    const Moment& last = history_.moments().back();
    return schedule_.take_now(tracker::process_tracker().elapsed_ms(), gauges,
                              last.malloc_bytes + last.committed_bytes);
  }

  void take_ledger() {
    const double before = thread_cpu_ms();
    Snapshot now = capture_with_ledger(JavaNames::AsKnown);
    const std::lock_guard lock(mutex_);
    new_ledger_ = std::move(now.ledger);
    new_ledger_time_ms_ = now.time_ms;
    schedule_.charge(thread_cpu_ms() - before);
  }

  // The thread that waits for this may hold a lock that the VM needs to name a method.
  void add_byte_mark() { add_moment(true, JavaNames::AsKnown); }

  void add_moment(bool may_open_byte_cell, JavaNames names) {
    const Gauges gauges = read_gauges();
    const std::lock_guard lock(mutex_);
    auto [now, has_all_sites] = observer().capture_changes(cursor_, names);
    // A cell's first moment is the one that stays, so a tick leaves it to the alarm, unless that never comes.
    const bool opens_cell =
        static_cast<uint64_t>(now.time_bytes) >= next_byte_cell(history_.latest().time_bytes);
    awaits_alarm_ = history_.clock() == Clock::Bytes && opens_cell && !may_open_byte_cell && !awaits_alarm_;
    if (awaits_alarm_) return;
    now.ledger = std::exchange(new_ledger_, std::nullopt);
    if (now.ledger)
      history_.statistics =
          std::make_shared<Statistics>(measure::take_statistics(tracker::process_tracker()));
    has_all_sites ? history_.append(now, gauges, new_ledger_time_ms_)
                  : history_.append_changed(now, gauges, new_ledger_time_ms_);
    cursor_.is_up_to_date = history_.latest().stacks->generation == now.stacks->generation;
    history_.limit(limits_for(history_.latest()));
  }

  void record() {
    try {
      std::unique_lock lock(mutex_);
      update_peaks(history_, peak_versions_);
      history_.mark_recorded();
      History history = history_;
      lock.unlock();
      history.ended = ended_;
      recorder_->write(history);
    } catch (const std::runtime_error& failure) {
      recorder_.reset();
      tracker::report_degraded("recording", fmt::format("stopped: {}", failure.what()));
      platform::write_all(STDERR_FILENO, fmt::format("nmtx: the recording has stopped: {}\n",
                                                     formats::printable(failure.what())));
    }
  }

  // What ends in a kill may take less than one interval. Only new heights count, so a process that swings up
  // and down does not tick any faster for it.
  void check_for_surge() {
    const int64_t rss_bytes = platform::process_resident_bytes().value_or(0);
    highest_rss_bytes_ = std::max(highest_rss_bytes_, last_moment().gauges.rss_bytes.value_or(0));
    if (rss_bytes < highest_rss_bytes_ + kLeastSurgeBytes) return;
    highest_rss_bytes_ = rss_bytes;
    surging_ = true;
    ticks_.run(0ms);
  }

  void check_limit() {
    if (!limit_watch_->passes_new_level(read_gauges())) return;
    // Usage and page cache are read one after the other, so a burst of file reads can pass for growth once.
    std::this_thread::sleep_for(kSecondLookDelay);
    if (limit_watch_->announce_new_level(read_gauges())) LimitWatch::print_diagnosis(up_to_now());
  }

  const Worker::Duration interval_;
  const bool records_;
  Worker ticks_, ledgers_, byte_marks_, limits_, surges_, hooks_, reclaimer_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> closed_ = false;  // the ticking thread has written its last
  std::atomic<int> landmarks_under_way_ = 0;
  std::atomic<bool> byte_marks_late_ = false;
  std::atomic<bool> surging_ = false;  // the next tick must not wait for a ledger
  int64_t highest_rss_bytes_ = 0;      // the surge thread's alone
  std::optional<LimitWatch> limit_watch_;

  // The ticking thread's alone.
  std::optional<Recorder> recorder_;
  bool first_tick_ = true;
  bool ended_ = false;

  base::PlainMutex mutex_{base::LockRank::Timeline};
  History history_;
  measure::Observer::Cursor cursor_{.run = tracker::latest_run()->number};
  PeakVersions peak_versions_;
  LedgerSchedule schedule_;
  std::optional<Ledger> new_ledger_;
  int64_t new_ledger_time_ms_ = 0;
  bool awaits_alarm_ = false;
};

class Current {
 public:
  std::shared_ptr<Timeline> get() {
    const std::lock_guard lock(mutex_);
    return timeline_;
  }

  void set(std::shared_ptr<Timeline> timeline) {
    const std::lock_guard lock(mutex_);
    timeline_.swap(timeline);
  }

 private:
  base::PlainMutex mutex_{base::LockRank::CurrentTimeline};
  std::shared_ptr<Timeline> timeline_;
};

Current& current() { return base::immortal<Current>(); }

// A forked child has none of the threads, and may have their locks.
std::shared_ptr<Timeline> of_this_process() { return tracker::running() ? current().get() : nullptr; }

std::shared_ptr<Timeline> required() {
  if (std::shared_ptr<Timeline> timeline = current().get()) return timeline;
  throw std::runtime_error("the timeline is not running; `statistics` says why");
}

void on_pressure() noexcept {
  if (const std::shared_ptr<Timeline> timeline = current().get()) timeline->reclaim_soon();
}

uint64_t on_byte_clock(uint64_t clock) noexcept {
  const base::SavedErrno saved;
  if (const std::shared_ptr<Timeline> timeline = current().get()) timeline->mark_byte_clock();
  return next_byte_cell(clock);
}

}  // namespace

void start(const commands::Flags& flags, bool with_vm) noexcept {
  const tracker::Untracked untracked;
  try {
    if (const std::shared_ptr<Timeline> launch = current().get(); launch && with_vm)
      launch->discard_if_brief();
    current().set(nullptr);
    const auto timeline = std::make_shared<Timeline>(flags);
    current().set(timeline);
    timeline->start();
  } catch (const std::exception& failure) {
    tracker::report_degraded("timeline", tracker::reason_of(failure));
  }
}

void stop() noexcept {
  const std::shared_ptr<Timeline> timeline = of_this_process();
  if (!timeline) return;
  timeline->stop(kLastJobPatience);
  if (!timeline->left_brief_recording()) current().set(nullptr);
}

void finish_at_exit() noexcept {
  if (const std::shared_ptr<Timeline> timeline = of_this_process()) timeline->stop(0ms);
}

std::shared_ptr<const Snapshot> take_landmark(Landmark which) {
  const std::shared_ptr<Timeline> timeline = current().get();
  return timeline ? timeline->take_landmark(which)
                  : std::make_shared<Snapshot>(capture_with_ledger(JavaNames::Awaited));
}

std::shared_ptr<const History> history() { return std::make_shared<History>(required()->up_to_now()); }

Moment glance() {
  Moment moment = required()->last_moment();
  moment.gauges = read_gauges();
  return moment;
}

}  // namespace nmtx::service::timeline
