// The Tracker of this process, which the hooks feed.
#pragma once

#include <string_view>

#include "platform/base/immortal.h"
#include "platform/thread_storage.h"
#include "src/tracker/suspension.h"
#include "src/tracker/tracker.h"

namespace nmtx::tracker {

// Made on first use, and never destroyed.
inline Tracker& process_tracker() noexcept { return base::immortal<Tracker>(); }

// The calling thread's state for it. A few words only: all libraries loaded at run time share under 2 KB of
// such storage. Any other kind would allocate on first use.
[[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] extern constinit thread_local ThreadState this_thread;

// As Tracker::start, and it has the tracker told of modules that come and go.
bool start(const Settings& settings, LimitListener on_limit_passed = nullptr) noexcept;

// These two do not make the tracker, so they cost nothing in a process that is not tracked.
bool running() noexcept;
const Run* latest_run() noexcept;

inline void report_degraded(std::string_view feature, std::string_view reason) noexcept {
  process_tracker().health().report_degraded(feature, reason);
}

struct Untracked : OwnWork {
  Untracked() noexcept : OwnWork(this_thread) {}
};

}  // namespace nmtx::tracker
