// The memory around the live blocks of an allocator whose heaps cannot be read.
//
// The pages are measured as all others are. The allocator's statistics then say how much of them is free, and
// how much is in blocks that the hooks did not see. What they do not account for is unexplained.
#pragma once

#include <cstdint>
#include <vector>

#include "platform/base/pages.h"
#include "platform/other_allocator.h"
#include "src/snapshot/ledger/resident_pages.h"
#include "src/snapshot/ledger/tally.h"
#include "src/snapshot/ledger/unseen_blocks.h"

namespace nmtx::snapshot {

class ForeignHeap {
 public:
  ForeignHeap(const Snapshot& books, Tally& tally);

  // The same as OtherAllocator's, and counts the block as seen.
  base::AddressRange take_block(uintptr_t address, uint64_t requested);

  // [start, end) holds no block that the books know. `near_blocks` if its mapping does.
  void charge_gap(ResidentPages& pages, uintptr_t start, uintptr_t end, bool near_blocks);

  // Moves what was charged into the tally's rows.
  void finish(UnseenBlocks& unseen);

 private:
  Tally& tally_;
  const bool attached_;
  const platform::OtherAllocator* const allocator_ = platform::OtherAllocator::get();
  const std::vector<base::AddressRange> mapped_since_hooks_;
  Row newer_;  // in those mappings
  Row older_;
  int64_t seen_bytes_ = 0;
  uintptr_t last_block_ = 0;  // one that spans several mappings comes once for each
};

}  // namespace nmtx::snapshot
