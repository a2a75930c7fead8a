// Takes this process's ledger.
#pragma once

#include "src/measure/unseen_blocks.h"
#include "src/model/snapshot.h"
#include "src/tracker/tracker.h"

namespace nmtx::measure {

// Sets what the tracker knows against the pages that are resident. `snapshot` is a fresh one, of either
// depth. It takes no lock of glibc's, the loader's or the VM's, so it may run in the background. A preloaded
// allocator is asked for its statistics, so never call it from inside one.
Ledger take_ledger(tracker::Tracker& tracker, OlderBlocks& older, const Snapshot& snapshot);

// Fills in the VM's and the allocator's own figures, or says in `missing` why not. It may wait briefly for
// the VM, and takes the allocator's locks.
void add_own_figures(tracker::VmDriver* vm, Ledger& ledger);

}  // namespace nmtx::measure
