#include "platform/base/heap.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <span>

#include "platform/base/mutex.h"
#include "platform/base/pages.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace nmtx::base {
namespace {

// The heap is a row of units. A small block shares a unit with others of its size; a large one takes a run of
// units. A unit that falls empty goes back to the OS, so a large report leaves nothing resident.
constexpr size_t kUnitSize = size_t{64} << 10;
constexpr size_t kUnits = kHeapLimit / kUnitSize;
constexpr size_t kLargestSmall = size_t{8} << 10;
constexpr size_t kCommitUnits = 16;

// Address space is reserved in segments, each half as large as all before it, since a host under `ulimit -v`
// may have little to spare. A run lies within one segment.
constexpr size_t kFirstSegmentUnits = 128;
constexpr size_t kMaxSegments = 64;

struct Segment {
  char* start;
  size_t first_unit;
  size_t units;
  size_t committed_units;
};

#ifdef __SANITIZE_ADDRESS__
void mark_in_use(void* block, size_t size) { ASAN_UNPOISON_MEMORY_REGION(block, size); }
void mark_free(void* block, size_t size) { ASAN_POISON_MEMORY_REGION(block, size); }
#else
void mark_in_use(void* /*block*/, size_t /*size*/) {}
void mark_free(void* /*block*/, size_t /*size*/) {}
#endif

struct FreeBlock {
  FreeBlock* next;
};

struct Unit {
  char* start;
  size_t block_size;  // 0 if the unit is free or continues a run
  FreeBlock* free_blocks;
  uint32_t carved;
  uint32_t live;
  Unit* previous;  // among the units of this size that have room
  Unit* next;
};

// Four sizes for each doubling, in steps of at least 16.
size_t round_small(size_t size) {
  const size_t step = std::max<size_t>(16, std::bit_ceil(size) / 8);
  return (size + step - 1) & ~(step - 1);
}

class Heap {
 public:
  void* allocate(size_t size) {
    if (size > kHeapLimit) return nullptr;
    const std::lock_guard lock(mutex_);
    if (size <= kLargestSmall) return allocate_small(round_small(std::max<size_t>(size, 1)));
    const size_t rounded = round_up_to_page(size);
    Unit* run = take_run(rounded);
    if (run == nullptr) return nullptr;
    in_use_ += rounded;
    mark_in_use(run->start, rounded);
    return run->start;
  }

  void release(void* block) {
    Unit& unit = unit_of(block);
    const size_t size = unit.block_size;
    {
      const std::lock_guard lock(mutex_);
      in_use_ -= size;
      if (size <= kLargestSmall && !release_small(unit, block)) return;
    }
    // Outside the lock, since it is slow; nobody else can reach the units yet.
    discard_pages(unit.start, units_for(size) * kUnitSize);
    mark_free(unit.start, units_for(size) * kUnitSize);
    const std::lock_guard lock(mutex_);
    unit = {};
    std::fill_n(taken_.begin() + (&unit - units_.data()), units_for(size), false);
  }

  bool owns(const void* block) const { return segment_of(block) != nullptr; }

  Unit& unit_of(const void* block) {
    const Segment& segment = *segment_of(block);
    return units_[segment.first_unit + (static_cast<const char*>(block) - segment.start) / kUnitSize];
  }

  size_t in_use() {
    const std::lock_guard lock(mutex_);
    return in_use_;
  }

 private:
  static size_t units_for(size_t size) { return (size + kUnitSize - 1) / kUnitSize; }
  static bool is_full(const Unit& unit) { return unit.live == kUnitSize / unit.block_size; }
  Unit*& with_room(size_t block_size) { return with_room_[block_size / 16]; }

  void* allocate_small(size_t size) {
    if (with_room(size) == nullptr) {
      Unit* fresh = take_run(size);
      if (fresh == nullptr) return nullptr;
      link(*fresh);
    }
    Unit& unit = *with_room(size);
    void* const block = unit.free_blocks != nullptr ? static_cast<void*>(unit.free_blocks)
                                                    : unit.start + size * unit.carved++;
    mark_in_use(block, size);
    if (unit.free_blocks != nullptr) unit.free_blocks = unit.free_blocks->next;
    unit.live++;
    if (is_full(unit)) unlink(unit);
    in_use_ += size;
    return block;
  }

  // True if the unit should go back. The last one of a size stays, or one block could cost a system call.
  bool release_small(Unit& unit, void* block) {
    if (is_full(unit)) link(unit);
    unit.free_blocks = new (block) FreeBlock{unit.free_blocks};
    mark_free(block, unit.block_size);
    if (--unit.live > 0 || (unit.previous == nullptr && unit.next == nullptr)) return false;
    unlink(unit);
    return true;
  }

  void link(Unit& unit) {
    Unit*& first = with_room(unit.block_size);
    unit.previous = nullptr;
    unit.next = first;
    if (first != nullptr) first->previous = &unit;
    first = &unit;
  }

  void unlink(Unit& unit) {
    (unit.previous != nullptr ? unit.previous->next : with_room(unit.block_size)) = unit.next;
    if (unit.next != nullptr) unit.next->previous = unit.previous;
  }

  const Segment* segment_of(const void* block) const {
    for (const Segment& segment : std::span(segments_.data(), segment_count_)) {
      const uintptr_t offset =
          reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(segment.start);
      if (offset < segment.units * kUnitSize) return &segment;
    }
    return nullptr;
  }

  Unit* take_run(size_t block_size) {
    const size_t count = units_for(block_size);
    for (size_t i = 0; i < segment_count_ || add_segment(count); i++) {
      Segment& segment = segments_[i];
      const std::span taken(&taken_[segment.first_unit], segment.units);
      const auto run = std::search_n(taken.begin(), taken.end(), count, false);
      if (run == taken.end()) continue;
      const size_t first = run - taken.begin();
      if (!commit(segment, first + count)) return nullptr;
      std::fill_n(run, count, true);
      Unit& unit = units_[segment.first_unit + first];
      unit = {.start = segment.start + first * kUnitSize, .block_size = block_size};
      return &unit;
    }
    return nullptr;
  }

  static bool commit(Segment& segment, size_t units) {
    if (units <= segment.committed_units) return true;
    units = std::min((units + kCommitUnits - 1) / kCommitUnits * kCommitUnits, segment.units);
    char* const start = segment.start + segment.committed_units * kUnitSize;
    if (!commit_pages(start, (units - segment.committed_units) * kUnitSize)) return false;
    segment.committed_units = units;
    return true;
  }

  bool add_segment(size_t least_units) {
    const size_t left = kUnits - reserved_units_;
    if (segment_count_ == kMaxSegments || least_units > left) return false;
    const size_t wanted = std::max(reserved_units_ / 2, kFirstSegmentUnits);
    for (const size_t tried : {wanted, kCommitUnits}) {
      const size_t units = std::clamp(tried, least_units, left);
      const auto pages = reinterpret_cast<uintptr_t>(reserve_pages((units + 1) * kUnitSize));
      if (pages == 0) continue;
      auto* const start = reinterpret_cast<char*>((pages + kUnitSize - 1) & ~(kUnitSize - 1));
      segments_[segment_count_] = {start, reserved_units_, units};
      reserved_units_ += units;
      segment_count_++;
      return true;
    }
    return false;
  }

  // Static, since one member that is not zero would put all these tables into the library's file.
  static constinit inline Mutex mutex_{LockRank::PrivateHeap};
  std::array<Segment, kMaxSegments> segments_{};
  std::atomic<size_t> segment_count_{0};
  size_t reserved_units_ = 0;
  size_t in_use_ = 0;
  std::array<Unit*, kLargestSmall / 16 + 1> with_room_{};
  std::array<bool, kUnits> taken_{};
  std::array<Unit, kUnits> units_{};
};

constinit Heap heap;
constinit std::atomic<size_t> refusals{0};

}  // namespace

void* heap_allocate(size_t size) noexcept {
  void* const block = heap.allocate(size);
  if (block == nullptr) refusals++;
  return block;
}

void heap_release(void* block) noexcept { heap.release(block); }

bool heap_owns(const void* block) noexcept { return heap.owns(block); }

size_t heap_usable_size(const void* block) noexcept { return heap.unit_of(block).block_size; }

size_t heap_bytes_in_use() noexcept { return heap.in_use(); }

size_t heap_refusals() noexcept { return refusals; }

}  // namespace nmtx::base
