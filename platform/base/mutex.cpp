#include "platform/base/mutex.h"

#include <atomic>

#include "platform/forks.h"
#include "platform/signals.h"

namespace nmtx::base {

constinit thread_local int locks_held = 0;

namespace {

constinit std::atomic<bool> locks_defer_signals{false};
// A child leaves it as it was at the fork.
constinit std::atomic<int> threads_with_locks{0};
[[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] constinit thread_local bool first_lock_deferred_signals = false;

void enter_critical_section() {
  if (locks_held == 0) {
    const bool defers = locks_defer_signals;
    if (defers) platform::defer_signals();
    first_lock_deferred_signals = defers;
    if (!platform::in_forked_child()) threads_with_locks++;
  }
  locks_held++;
}

void leave_critical_section() {
  if (--locks_held > 0) return;
  if (!platform::in_forked_child()) threads_with_locks--;
  if (first_lock_deferred_signals) platform::resume_signals();
}

}  // namespace

void Mutex::lock() noexcept {
  enter_critical_section();
  mutex_.lock();
}

void Mutex::unlock() noexcept {
  mutex_.unlock();
  leave_critical_section();
}

CriticalSection::CriticalSection() noexcept { enter_critical_section(); }
CriticalSection::~CriticalSection() { leave_critical_section(); }

void defer_signals_under_locks() noexcept { locks_defer_signals = true; }

bool lock_was_inherited() noexcept { return platform::in_forked_child() && threads_with_locks != 0; }

}  // namespace nmtx::base
