// What happens when a MallocLimit is passed.
#pragma once

#include "src/model/settings.h"
#include "src/tracker/limits.h"

namespace nmtx::service {

// The listener for a run with these settings. `before_abort` runs on a thread of the tracker's.
tracker::LimitListener watch_malloc_limits(const Settings& settings, void (*before_abort)());

}  // namespace nmtx::service
