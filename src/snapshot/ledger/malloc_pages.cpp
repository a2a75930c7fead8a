#include "src/snapshot/ledger/malloc_pages.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "platform/base/pages.h"
#include "src/track/health.h"

namespace nmtx::snapshot {
namespace {

// Blocks are listed in steps, so that steps inside a large block or with no resident page can be left out.
constexpr uintptr_t kStep = uintptr_t{1} << 20;
constexpr uintptr_t kLargestUndescribedBlock = uintptr_t{32} << 10;
// A smaller gap cannot be a chunk of its own: malloc gave it away with the block before it.
constexpr uintptr_t kSmallestGap = 32;
// The program goes on allocating, so now and then a header has just been overwritten.
constexpr int kAttempts = 3;
// Less than this comes and goes in any program that allocates during the reading.
constexpr int64_t kLeastOfNote = int64_t{4} << 20;

// The index knows a small block's address only to within this.
constexpr uintptr_t kDoubt = 16;

platform::Peek peek_with(platform::SafeReader& reader) {
  return [&reader](uintptr_t address, std::span<std::byte> into) { return reader.read(address, into); };
}

platform::Chunk moved_up(const platform::Chunk& chunk) {
  return {chunk.start + kDoubt, chunk.end + kDoubt, true};
}

bool starts_higher(const platform::Chunk& chunk, const platform::Peek& peek) {
  return !platform::has_header(chunk, peek) && platform::has_header(moved_up(chunk), peek);
}

}  // namespace

MallocPages::MallocPages(const Snapshot& books, Tally& tally)
    : books_(books),
      tally_(tally),
      foreign_(books, tally),
      free_(tally.row(Kind::AllocatorFree, "glibc", "libc.so.6")),
      unseen_(tally),
      unexplained_(tally.unexplained()),
      peek_(peek_with(reader_)),
      peek_ahead_(peek_with(reader_ahead_)) {
  if (checked_.layout) heap_reader_.emplace(*checked_.layout, peek_, peek_ahead_);
}

void MallocPages::charge(const platform::Mapping& mapping, ResidentPages& pages, uintptr_t start,
                         uintptr_t end) {
  if (start < last_heap_.end) {
    charge_stretch({pages, &last_heap_, start, std::min(end, last_heap_.end)});
    start = last_heap_.end;
  }
  if (start >= end) return;
  for (const platform::MallocHeap& heap : heaps_in(mapping, start, end)) {
    charge_stretch({pages, nullptr, start, heap.start});
    last_heap_ = heap;
    last_chunk_ = {heap.first_chunk, heap.first_chunk, false};
    arenas_.insert(heap.arena);
    free_.count = static_cast<int64_t>(arenas_.size());
    charge_stretch({pages, &last_heap_, heap.start, std::min(end, heap.end)});
    start = heap.end;
  }
  charge_stretch({pages, nullptr, start, end, mapping.backing == platform::Backing::Break});
}

void MallocPages::finish(std::vector<std::string>& missing) {
  foreign_.finish(unseen_);
  if (unseen_.new_bytes() >= kLeastOfNote) charge_late_blocks();
  unseen_.finish();

  const int64_t unknown = tally_.unknown_in_heaps().bytes;
  std::string reason;
  if (!checked_.fault.empty()) {
    reason = fmt::format("how much of malloc's heaps is free is unknown, since {}", checked_.fault);
  } else if (unknown >= kLeastOfNote) {
    reason = fmt::format(
        "whether {} MiB of malloc's heaps are free is unknown, since their chunks could not be followed",
        unknown >> 20);
  }
  track::report_degraded("free memory in malloc", reason);
  if (!reason.empty()) missing.push_back("Free memory may lie in the unexplained rows: " + reason + ".");
}

std::vector<platform::MallocHeap> MallocPages::heaps_in(const platform::Mapping& mapping, uintptr_t start,
                                                        uintptr_t end) const {
  if (!heap_reader_ || !mapping.writable) return {};
  if (mapping.backing == platform::Backing::Anonymous) return heap_reader_->heaps_in(start, end);
  const platform::OtherAllocator* other = platform::OtherAllocator::get();
  if (mapping.backing != platform::Backing::Break || (other != nullptr && other->may_use_break())) return {};
  const uintptr_t top = (reinterpret_cast<uintptr_t>(sbrk(0)) + base::page_size() - 1) & -base::page_size();
  return {heap_reader_->break_heap(start, std::max(end, top))};
}

void MallocPages::charge_stretch(Stretch stretch) {
  if (stretch.start >= stretch.end) return;
  // madvise or mprotect on a part of a block spreads it over several mappings.
  const std::span<const track::Block> described = blocks_.described_blocks();
  const auto next = std::ranges::lower_bound(described, stretch.start, {}, &track::Block::address);
  if (next != described.begin() && next[-1].address + next[-1].size > stretch.start)
    charge_block(stretch, next[-1]);

  for (uintptr_t at = stretch.start; at < stretch.end;
       at = std::max(at + kStep, stretch.start & -(2 * kDoubt))) {
    const uintptr_t stop = std::min(stretch.end, at + kStep);
    if (!may_hold_blocks(stretch, at, stop)) continue;
    blocks_.visit(at, stop, [&](std::span<const track::Block> batch) {
      for (const track::Block& block : batch) charge_block(stretch, block);
    });
  }
  charge_gap(stretch, stretch.end);
}

bool MallocPages::may_hold_blocks(Stretch& stretch, uintptr_t start, uintptr_t end) const {
  const std::span<const track::Block> described = blocks_.described_blocks();
  const auto next = std::ranges::lower_bound(described, start, {}, &track::Block::address);
  if (next != described.end() && next->address < end) return true;
  return stretch.pages.bytes_in(start, end + kLargestUndescribedBlock) > 0;
}

platform::Chunk MallocPages::chunk_outside_heaps(Stretch& stretch, const track::Block& block) {
  const uintptr_t within_page = base::page_size() - 1;
  const uintptr_t page = block.address & ~within_page;
  const bool is_large = block.size > within_page;
  // A low mmap threshold gives even small blocks a mapping each.
  if (heap_reader_ && block.address - page <= kDoubt &&
      (!has_foreign_ || (is_large && block.address != page))) {
    const std::optional<platform::Chunk> mapped = heap_reader_->mapped_chunk_at(page);
    if (mapped && mapped->end >= block.address + block.size) return *mapped;
  }
  if (has_foreign_ || !heap_reader_) {
    stretch.has_stray_blocks = true;
    const base::AddressRange extent = foreign_.take_block(block.address, block.size);
    return {extent.start, extent.end};
  }
  // An aligned block's header is elsewhere, and that of a block that has just been freed is gone.
  const platform::Chunk chunk = platform::chunk_around(block.address, block.size);
  if (is_large) return {chunk.start & ~within_page, (chunk.end + within_page) & ~within_page};
  stretch.has_stray_blocks = true;
  return chunk;
}

void MallocPages::charge_block(Stretch& stretch, track::Block block) {
  platform::Chunk chunk = stretch.heap != nullptr ? platform::chunk_around(block.address, block.size)
                                                  : chunk_outside_heaps(stretch, block);
  // Most blocks follow the one before, which settles the doubt without a look at the heap.
  if (stretch.heap != nullptr && block.address % (2 * kDoubt) == 0 &&
      (chunk.start + kDoubt == stretch.start ||
       (chunk.start > stretch.start && starts_higher(chunk, peek_ahead_)))) {
    chunk = moved_up(chunk);
    block.address += kDoubt;
  }
  charge_gap(stretch, chunk.start);
  const uintptr_t start = stretch.start;
  const uintptr_t end = std::min(chunk.end, stretch.end);
  if (start >= end) return;

  stretch.start = end;
  stretch.last_row = row_of(block.account);
  if (stretch.heap != nullptr) last_chunk_ = chunk;
  // Its account is an earlier run's, or newer than the snapshot.
  if (stretch.last_row == nullptr)
    return unseen_.charge(&UnseenBlocks::Range::in_use, stretch.pages, start, end);

  Row& row = *stretch.last_row;
  const int64_t bytes = tally_.charge(row, stretch.pages.bytes_in(start, end));
  const int64_t overhead = stretch.pages.bytes_in(start, std::min(block.address, end)) +
                           stretch.pages.bytes_in(std::max(block.address + block.size, start), end);
  row.overhead_bytes += std::min(overhead, bytes);
  if (block.site != 0 && row.kind == Kind::Malloc) {
    tally_.share(block.site, Kind::Malloc, std::llround(static_cast<double>(bytes) * block.weight));
  }
}

void MallocPages::charge_gap(Stretch& stretch, uintptr_t end) {
  if (end <= stretch.start) return;
  if (stretch.heap != nullptr) {
    charge_heap_gap(stretch, end);
  } else if (has_foreign_) {
    foreign_.charge_gap(stretch.pages, stretch.start, end, stretch.has_stray_blocks || stretch.in_break);
  } else {
    charge_gap_outside_heaps(stretch, end);
  }
  stretch.start = end;
}

// Each page may start a block that malloc mapped by itself, out of the hooks' sight.
void MallocPages::charge_gap_outside_heaps(Stretch& stretch, uintptr_t end) {
  const uintptr_t page_size = base::page_size();
  for (uintptr_t at = stretch.start; at < end;) {
    uintptr_t stop = std::min(end, (at | (page_size - 1)) + 1);
    const int64_t resident = stretch.pages.bytes_in(at, stop);
    const auto chunk = heap_reader_ && resident > 0 && at % page_size == 0 ? heap_reader_->mapped_chunk_at(at)
                                                                           : std::nullopt;
    if (chunk && chunk->end <= end) {
      stop = chunk->end;
      if (chunk->in_use) {
        unseen_.charge(&UnseenBlocks::Range::in_use, stretch.pages, at, stop);
      } else {
        tally_.charge(free_, stretch.pages.bytes_in(at, stop));
      }
    } else if (stretch.has_stray_blocks || stretch.in_break) {
      unseen_.charge(&UnseenBlocks::Range::unread, stretch.pages, at, stop);
    } else {
      tally_.charge(unexplained_, resident);
    }
    at = stop;
  }
}

void MallocPages::charge_heap_gap(Stretch& stretch, uintptr_t end) {
  if (end - stretch.start < kSmallestGap && stretch.last_row != nullptr) {
    stretch.last_row->overhead_bytes +=
        tally_.charge(*stretch.last_row, stretch.pages.bytes_in(stretch.start, end));
    return;
  }
  if (last_chunk_.in_use && starts_higher(last_chunk_, peek_)) last_chunk_ = moved_up(last_chunk_);
  Gap gap = read_chunks(stretch, end);
  for (int attempt = 1; attempt < kAttempts && gap.read_up_to < end; attempt++) {
    reader_.forget();
    gap = read_chunks(stretch, end);
  }
  tally_.charge(free_, gap.free_bytes);
  unseen_.charge(gap.unseen);
  unseen_.charge(&UnseenBlocks::Range::unread, stretch.pages, gap.read_up_to, end);
}

MallocPages::Gap MallocPages::read_chunks(Stretch& stretch, uintptr_t end) {
  Gap gap{.read_up_to = stretch.start};
  const auto add = [&](bool in_use, uintptr_t up_to) {
    up_to = std::clamp(up_to, gap.read_up_to, end);
    if (in_use) {
      UnseenBlocks::measure(gap.unseen, &UnseenBlocks::Range::in_use, stretch.pages, gap.read_up_to, up_to);
    } else {
      gap.free_bytes += stretch.pages.bytes_in(gap.read_up_to, up_to);
    }
    gap.read_up_to = up_to;
  };
  add(false, last_chunk_.start);  // the heap's own header
  for (uintptr_t at = last_chunk_.start; gap.read_up_to < end;) {
    const std::optional<platform::Chunk> chunk = heap_reader_->chunk_at(*stretch.heap, at);
    if (!chunk) break;
    const bool is_spare_tail = at < stretch.start && chunk->end < stretch.start + 2 * kSmallestGap;
    add(chunk->in_use && !is_spare_tail, chunk->end);
    at = chunk->end;
  }
  return gap;
}

// Large blocks were listed before the reading began, and the hooks did see those that have come since.
void MallocPages::charge_late_blocks() {
  const std::span<const track::Block> listed = blocks_.described_blocks();
  const track::BlockWalk now;
  for (const track::Block& block : now.described_blocks()) {
    const auto known = std::ranges::lower_bound(listed, block.address, {}, &track::Block::address);
    Row* row = row_of(block.account);
    if (row == nullptr ||
        (known != listed.end() && known->address == block.address && known->size >= block.size))
      continue;
    const int64_t bytes = unseen_.take_back(block.address, block.address + block.size);
    row->bytes += bytes;
    tally_.share(block.site, Kind::Malloc, std::llround(static_cast<double>(bytes) * block.weight));
  }
}

Row* MallocPages::row_of(AccountId id) {
  if (id >= rows_by_account_.size()) rows_by_account_.resize(id + 1);
  if (rows_by_account_[id] == nullptr) {
    if (const Account* account = books_.account(id)) rows_by_account_[id] = &tally_.malloc_row(*account);
  }
  return rows_by_account_[id];
}

}  // namespace nmtx::snapshot
