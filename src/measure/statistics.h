// Reads a tracker's own memory and health.
#pragma once

#include "src/model/statistics.h"
#include "src/tracker/tracker.h"

namespace nmtx::measure {

Statistics take_statistics(tracker::Tracker& tracker);

// Whether a JVM's library is loaded, and yet the tracker has no driver for it.
bool vm_is_unreached(const tracker::Tracker& tracker);

}  // namespace nmtx::measure
