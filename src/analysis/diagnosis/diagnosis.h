// What grew between two snapshots of one run, who did it, and what to do.
#pragma once

#include <cstdint>
#include <optional>

#include "src/analysis/diagnosis/finding.h"
#include "src/model/snapshot.h"

namespace nmtx::analysis {

// `threshold_bytes` replaces the default: 16 MiB or 2% of RSS, whichever is more. If either snapshot has no
// ledger, the sizes are those that were requested.
Diagnosis diagnose(const Snapshot& before, const Snapshot& after,
                   std::optional<int64_t> threshold_bytes = {});

}  // namespace nmtx::analysis
