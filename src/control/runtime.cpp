#include "src/control/runtime.h"

#include <unistd.h>

#include <atomic>
#include <mutex>

#include "platform/base/immortal.h"
#include "platform/control_socket.h"
#include "platform/files.h"
#include "platform/forks.h"
#include "platform/idle_pages.h"
#include "platform/malloc_heaps.h"
#include "src/control/malloc_limit.h"
#include "src/control/server.h"
#include "src/control/timeline/service.h"
#include "src/intercept/hooks.h"
#include "src/snapshot/ledger/take.h"
#include "src/track/address_space.h"
#include "src/track/health.h"
#include "src/track/inventory.h"

namespace nmtx::control {
namespace {

using snapshot::Landmark;
using snapshot::Snapshot;

class LiveTarget final : public Target {
 public:
  bool is_live() const override { return true; }

  Snapshot latest(Needs needs) override {
    Snapshot now =
        snapshot::capture(needs == Needs::Counters ? snapshot::Depth::Counters : snapshot::Depth::Sites);
    if (needs == Needs::SitesAndLedger) now.ledger = snapshot::take_ledger(now);
    return now;
  }

  std::shared_ptr<const Snapshot> baseline() override {
    const std::scoped_lock lock(mutex_);
    return baseline_;
  }

  std::shared_ptr<const Snapshot> origin() override {
    const std::scoped_lock lock(mutex_);
    return origin_;
  }

  std::shared_ptr<const snapshot::History> history() override { return timeline::history(); }

  snapshot::Statistics statistics() override { return snapshot::capture_statistics(); }

  void take(Landmark which) {
    const uint64_t begun_in = run;
    auto now = std::make_shared<const Snapshot>(latest(Needs::SitesAndLedger));
    const std::scoped_lock lock(mutex_);
    if (run != begun_in) throw std::runtime_error("tracking has been shut down");
    timeline::keep(which, now);
    (which == Landmark::Origin ? origin_ : baseline_) = std::move(now);
  }

  void end_run() {
    const std::scoped_lock lock(mutex_);
    run++;
    origin_ = baseline_ = nullptr;
  }

  std::atomic<uint64_t> run = 0;  // how many have ended

 private:
  std::mutex mutex_;
  std::shared_ptr<const Snapshot> origin_;
  std::shared_ptr<const Snapshot> baseline_;
};

struct Runtime {
  std::mutex starting_or_stopping;
  LiveTarget target;
  std::atomic<bool> print_statistics = false;
  std::atomic<bool> exited = false;
};

Runtime& runtime() { return base::immortal<Runtime>(); }

Reply execute_for_socket(std::string_view line, const WaitListener& on_wait) {
  return execute(line, Door::Remote, on_wait);
}

}  // namespace

void start(const Flags& flags, Arrival arrival, const std::function<void()>& catch_up) {
  if (flags.tracking.mode == track::Mode::Off) return;
  const std::scoped_lock lock(runtime().starting_or_stopping);
  if (track::running()) return;
  const track::Untracked untracked;
  snapshot::describe_process(arrival == Arrival::Attached);
  intercept::install();
  if (arrival != Arrival::Attached) track::address_space.declare_all_mappings_seen();
  watch_malloc_limits(flags.tracking);
  if (!track::start(flags.tracking)) throw std::runtime_error("there is no memory for the tracker's tables");
  try {
    track::label_older_threads();
  } catch (const std::exception& error) {
    track::report_degraded("older threads", track::reason_of(error));
  }
  platform::malloc_layout();  // checked here, where the thread has an arena already
  if (catch_up) catch_up();
  runtime().print_statistics = flags.print_statistics;
  timeline::start(flags, arrival == Arrival::WithVm);
  if (arrival != Arrival::WithVm) host_started();
  start_server(execute_for_socket);
}

void reopen_socket() noexcept {
  const std::scoped_lock lock(runtime().starting_or_stopping);
  const track::Untracked untracked;
  if (track::running()) start_server(execute_for_socket);
}

void tell_start_failed(const std::exception& failure) noexcept {
  for (const char* piece : {"nmtx: tracking is off: ", track::reason_of(failure), "\n"})
    platform::write_all(STDERR_FILENO, piece);
}

bool refuses_forked_child() noexcept {
  if (!platform::in_forked_child()) return false;
  platform::write_all(
      STDERR_FILENO,
      "nmtx: tracking is off: this process was forked from a tracked one, without exec. Preload "
      "libnmtx.so in place of `nmtx run`, so that only the JVM is tracked\n");
  return true;
}

void host_started() noexcept {
  if (!track::running()) return;
  const track::Untracked untracked;
  try {
    runtime().target.take(Landmark::Origin);
  } catch (const std::exception& error) {
    track::report_degraded("growth since the start", track::reason_of(error));
  }
  platform::release_own_code();
}

void host_exiting() noexcept {
  if (!track::running() || runtime().exited.exchange(true)) return;
  const track::Untracked untracked;
  if (runtime().print_statistics)
    platform::write_all(STDERR_FILENO, execute("summary", Door::InProcess).text);
  timeline::finish_at_exit();
  platform::remove_control_address();
}

void stop() noexcept {
  if (!track::running()) return;
  const std::scoped_lock lock(runtime().starting_or_stopping);
  const track::Untracked untracked;
  stop_server();
  timeline::stop();
  track::stop();
  runtime().target.end_run();
}

Reply execute(std::string_view line, Door door, const WaitListener& on_wait) noexcept {
  try {
    if (!track::running()) return {Status::Failed, "Native memory tracking is not enabled"};
    const track::Untracked untracked;
    LiveTarget& target = runtime().target;
    return run_command(target, line, door, [&, begun_in = target.run.load()](int64_t left_ms) {
      if (target.run != begun_in) throw std::runtime_error("tracking was shut down during the wait");
      if (on_wait) on_wait(left_ms);
    });
  } catch (...) {
    return failure_reply();
  }
}

Target& live_target() { return runtime().target; }

void take_baseline() { runtime().target.take(Landmark::Baseline); }

}  // namespace nmtx::control
