// Live allocations as folded stacks, which flame graph tools read: "outermost;innermost BYTES".
#pragma once

#include <string>

#include "src/formats/frame_sources.h"
#include "src/model/snapshot.h"

namespace nmtx::formats {

// The lines add up to the sites of `detail`. With `by_thread`, each stack starts with "[thread's name]".
std::string collapsed_stacks(const Snapshot& snapshot, bool by_thread, const DebugLookup& lookup = {});

}  // namespace nmtx::formats
