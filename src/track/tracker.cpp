#include "src/track/tracker.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>

#include "platform/base/immortal.h"
#include "platform/modules.h"
#include "src/track/accounts.h"
#include "src/track/attribution.h"
#include "src/track/blocks.h"
#include "src/track/call_stack.h"
#include "src/track/categories.h"
#include "src/track/counters.h"
#include "src/track/health.h"
#include "src/track/host_runtime.h"
#include "src/track/mappings.h"
#include "src/track/run.h"
#include "src/track/sites.h"
#include "src/track/stack_table.h"
#include "src/track/thread_registry.h"

namespace nmtx::track {

constinit thread_local ThreadState this_thread{};
constinit RunState run_state;

namespace {

constinit std::mutex steering;
constinit std::atomic<HostRuntime*> runtime{nullptr};

int64_t steady_ms() {
  using std::chrono::milliseconds;
  return std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

// With `steering` held.
void steer() {
  const Run* run = run_state.active;
  run_state.shortcuts_allowed = run != nullptr && !samples_everything(*run) &&
                                !run->filter.names_java_methods() && !run->settings.publishes_every_call;
  run_state.may_refuse = run != nullptr && std::ranges::count(run->settings.limits, MallocLimit::Mode::Oom,
                                                              &MallocLimit::mode) > 0;
  forget_callers();
}

void on_modules_changed(const platform::Module* unloaded) {
  forget_callers();
  forget_stack_addresses(unloaded);
}

// Makes the tables now, so that no hook has to, and none can fail at it.
void set_up_once() {
  if (latest_run() != nullptr) return;
  run_state.pid = getpid();
  base::defer_signals_under_locks();
  if (!platform::watch_forks() || !cell_index.open()) throw std::bad_alloc();
  base::immortal<AccountTable>();
  base::immortal<SideTable>();
  base::immortal<StackTable>();
  base::immortal<SiteTable>();
  platform::on_modules_changed(on_modules_changed);
  platform::refresh_modules();
}

}  // namespace

bool start(const Settings& settings) noexcept try {
  if (in_forked_child()) return false;
  const Untracked untracked;
  const std::lock_guard lock(steering);
  set_up_once();
  auto run = std::make_unique<Run>();
  run->earlier = latest_run();
  run->number = run->earlier != nullptr ? run->earlier->number + 1 : 1;
  run->settings = settings;
  run->filter.add(settings.alloc_functions, settings.ignore_functions);
  run->limits.add(settings.limits);
  run->started_ms = steady_ms();
  run->overflow_account = account_for(*run, owner::kOverflow, category::kNativeLibraries);
  run->unsafe_account = account_for(*run, owner::kUnsafe, category::kOther);
  if (run->overflow_account == 0 || run->unsafe_account == run->overflow_account) return false;

  run_state.latest = run.release();
  reset_published_totals();
  reset_event_counts();
  carry_regions_over();
  carry_threads_over();
  run_state.active = settings.mode != Mode::Off ? latest_run() : nullptr;
  steer();
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void stop() noexcept {
  if (in_forked_child()) return;
  const std::lock_guard lock(steering);
  run_state.active = nullptr;
  steer();
}

bool running() noexcept { return run_state.active != nullptr && !in_forked_child(); }

const Settings& settings() noexcept {
  return latest_run() != nullptr ? latest_run()->settings : base::immortal<Settings>();
}

int64_t elapsed_ms() noexcept { return latest_run() != nullptr ? steady_ms() - latest_run()->started_ms : 0; }

bool pid_has_changed() noexcept { return getpid() != run_state.pid; }

EveryAllocationSampled::EveryAllocationSampled() noexcept {
  if (in_forked_child()) return;
  const std::lock_guard lock(steering);
  run_state.full_sampling_requests++;
  steer();
}

EveryAllocationSampled::~EveryAllocationSampled() {
  if (in_forked_child()) return;
  const std::lock_guard lock(steering);
  run_state.full_sampling_requests--;
  steer();
}

Untracked::Untracked() noexcept : was_untracked_(std::exchange(this_thread.untracked, true)) {
  close_fast_path(this_thread);
}

Untracked::~Untracked() { this_thread.untracked = was_untracked_; }

const char* swap_scope(const char* scope) noexcept {
  this_thread.callers = (scope == nullptr ? known_callers : no_callers).data();
  return std::exchange(this_thread.scope, scope);
}

void set_host_runtime(HostRuntime* host) noexcept {
  runtime = host;
  forget_callers();
}

HostRuntime* host_runtime() noexcept { return runtime; }

}  // namespace nmtx::track
