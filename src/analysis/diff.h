// What changed between two snapshots of one run.
#pragma once

#include "src/model/snapshot.h"

namespace nmtx::analysis {

// `later`, with the figures of its accounts, sites and pools less those of `earlier`. What only `earlier` has
// comes out negative. Times, peaks, ages and stacks stay those of `later`, and there is no ledger.
Snapshot minus(Snapshot later, const Snapshot& earlier);

}  // namespace nmtx::analysis
