// Allocations as a pprof heap profile. Its inuse_space adds up to the sites of `detail`.
#pragma once

#include <string>

#include "src/formats/frame_sources.h"
#include "src/model/snapshot.h"

namespace nmtx::formats {

// The Profile message of pprof's profile.proto.
std::string pprof_message(const Snapshot& snapshot, const DebugLookup& lookup = {});

// The message in the gzip wrapper that readers expect, but not compressed: the host has no zlib.
std::string pprof_file(const Snapshot& snapshot);

}  // namespace nmtx::formats
