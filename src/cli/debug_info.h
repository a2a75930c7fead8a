// Source lines and inlined calls, from DWARF.
#pragma once

#include <cstdint>

#include "src/formats/frame_sources.h"

namespace nmtx::cli {

// Looks in each library, beside it, and by build id under NMTX_DEBUG_PATH and /usr/lib/debug; for a `pid`
// other than 0, also as that process sees those paths. Only a file with the library's build id is believed.
// The result is for one thread.
formats::DebugLookup debug_lookup(int64_t pid);

}  // namespace nmtx::cli
