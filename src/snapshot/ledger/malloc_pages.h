// Sorts the anonymous memory that no mapping or stack claims: live blocks, and what lies between them.
//
// The books say where the live blocks are. Between two of them in one of malloc's heaps, the chunk headers
// say what is free and what the hooks never saw. Whatever neither accounts for is unexplained.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platform/heap_reader.h"
#include "platform/malloc_heaps.h"
#include "platform/safe_reader.h"
#include "src/snapshot/ledger/foreign_heap.h"
#include "src/snapshot/ledger/resident_pages.h"
#include "src/snapshot/ledger/tally.h"
#include "src/snapshot/ledger/unseen_blocks.h"
#include "src/track/inventory.h"

namespace nmtx::snapshot {

class MallocPages {
 public:
  MallocPages(const Snapshot& books, Tally& tally);

  // Charges the resident bytes of [start, end), a part of `mapping`. Call it by rising address.
  void charge(const platform::Mapping& mapping, ResidentPages& pages, uintptr_t start, uintptr_t end);

  // Call it after the last mapping. It adds a sentence to `missing` if the heaps could not be read.
  void finish(std::vector<std::string>& missing);

 private:
  // A range that is all in one heap, or in none.
  struct Stretch {
    ResidentPages& pages;
    const platform::MallocHeap* heap;
    uintptr_t start;  // moves up as the stretch is charged
    uintptr_t end;
    bool in_break = false;
    Row* last_row = nullptr;        // of the block before `start`
    bool has_stray_blocks = false;  // in no heap that can be read, and not mapped by themselves
  };
  struct Gap {
    int64_t free_bytes = 0;
    UnseenBlocks::Ranges unseen;
    uintptr_t read_up_to = 0;
  };

  std::vector<platform::MallocHeap> heaps_in(const platform::Mapping& mapping, uintptr_t start,
                                             uintptr_t end) const;
  void charge_stretch(Stretch stretch);
  bool may_hold_blocks(Stretch& stretch, uintptr_t start, uintptr_t end) const;
  platform::Chunk chunk_outside_heaps(Stretch& stretch, const track::Block& block);
  void charge_block(Stretch& stretch, track::Block block);
  void charge_gap(Stretch& stretch, uintptr_t end);
  void charge_heap_gap(Stretch& stretch, uintptr_t end);
  void charge_gap_outside_heaps(Stretch& stretch, uintptr_t end);
  Gap read_chunks(Stretch& stretch, uintptr_t end);
  void charge_late_blocks();
  Row* row_of(AccountId id);

  const Snapshot& books_;
  Tally& tally_;
  const platform::CheckedLayout checked_ = platform::malloc_layout();
  const bool has_foreign_ =
      (!checked_.layout && checked_.fault.empty()) || platform::OtherAllocator::get() != nullptr;
  ForeignHeap foreign_;
  Row& free_;
  UnseenBlocks unseen_;
  Row& unexplained_;
  track::BlockWalk blocks_;
  platform::SafeReader reader_;
  platform::SafeReader
      reader_ahead_;  // for the block after a gap, and for links, so that the other only moves up
  const platform::Peek peek_;
  const platform::Peek peek_ahead_;
  std::optional<platform::HeapReader> heap_reader_;
  platform::MallocHeap last_heap_;  // it may go on in the next mapping
  platform::Chunk last_chunk_;      // the nearest known chunk in that heap
  std::set<uintptr_t> arenas_;
  std::vector<Row*> rows_by_account_;
};

}  // namespace nmtx::snapshot
