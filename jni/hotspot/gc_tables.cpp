#include "jni/hotspot/gc_tables.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <iterator>

#include "platform/safe_reader.h"

namespace nmtx::jni {
namespace {

// The VM does not publish the sizes of all of a collector's objects. None has a bitmap further in than this.
constexpr uintptr_t kLargestGcObject = 4096;
// How many words a bitmap's address may lie after the bounds of the heap that it covers.
constexpr size_t kWordsToBitmap = 20;
constexpr uintptr_t kTableAlignment = 4096;
// A bitmap has two bits for each word of the heap, or fewer by a power of two, down to one for each card.
constexpr uintptr_t kSparsestBitmap = 128;

uintptr_t word_count(base::AddressRange range) { return (range.end - range.start) / sizeof(uintptr_t); }

// What cannot be read is 0.
std::vector<uintptr_t> words_in(platform::SafeReader& reader, base::AddressRange range) {
  if (range.start == 0 || range.end <= range.start) return {};
  std::vector<uintptr_t> words(word_count(range));
  std::span<std::byte> rest = std::as_writable_bytes(std::span(words));
  for (uintptr_t at = range.start; !rest.empty();) {
    const size_t length = std::min(rest.size(), base::page_size() - at % base::page_size());
    reader.read(at, rest.first(length));
    at += length;
    rest = rest.subspan(length);
  }
  return words;
}

base::AddressRange card_table(VmMemory& memory, base::AddressRange heap) {
  std::string_view type = "CardTableModRefBS";  // JDK 8
  uintptr_t table =
      memory.field(memory.global("Universe", "_collectedHeap"), {"CollectedHeap", "_barrier_set"});
  if (table == 0) {
    type = "CardTable";
    table = memory.field(memory.global("BarrierSet", "_barrier_set"), {"CardTableBarrierSet", "_card_table"});
  }
  // A collector without cards has another kind of barrier set, in which these fields mean something else.
  const uintptr_t covered = VmField(type, "_whole_heap").in(table);
  if (memory.field(covered, {"MemRegion", "_start"}) != heap.start ||
      memory.field(covered, {"MemRegion", "_word_size"}) != word_count(heap))
    return {};
  const uintptr_t start = memory.field(table, {type, "_byte_map"});
  return {start, start + memory.field(table, {type, "_byte_map_size"})};
}

bool is_bitmap_of(base::AddressRange heap, uintptr_t address, uintptr_t bits) {
  const uintptr_t most_bits = 2 * word_count(heap);
  return address != 0 && address % kTableAlignment == 0 && (address < heap.start || address >= heap.end) &&
         bits != 0 && most_bits % bits == 0 && std::has_single_bit(most_bits / bits) &&
         most_bits / bits <= kSparsestBitmap;
}

// VMStructs leaves the bitmaps out. But each collector describes one by the heap's start and its size in
// words, and soon after them the bitmap's address and its size in bits, which follows from the heap's.
std::vector<base::AddressRange> bitmaps_in(std::span<const uintptr_t> words, base::AddressRange heap) {
  std::vector<base::AddressRange> bitmaps;
  for (size_t bounds = 0; bounds + 1 < words.size(); bounds++) {
    if (words[bounds] != heap.start || words[bounds + 1] != word_count(heap)) continue;
    for (size_t at = bounds + 2; at + 1 < words.size() && at < bounds + kWordsToBitmap; at++) {
      if (is_bitmap_of(heap, words[at], words[at + 1]))
        bitmaps.push_back({words[at], words[at] + words[at + 1] / CHAR_BIT});
    }
  }
  return bitmaps;
}

// CMS, and G1 on JDK 8, keep it in a VirtualSpace: the bounds of the reservation, then of the committed part.
base::AddressRange mark_stack_in(std::span<const uintptr_t> words, uintptr_t bytes) {
  for (size_t at = 0; at + 3 < words.size(); at++) {
    const base::AddressRange space = {words[at], words[at] + bytes};
    if (space.start != 0 && space.start % kTableAlignment == 0 &&
        std::ranges::equal(words.subspan(at + 1, 3), std::array{space.end, space.start, space.end}))
      return space;
  }
  return {};
}

base::AddressRange cms_bitmap(VmMemory& memory, uintptr_t collector) {
  const uintptr_t space =
      VmField("CMSBitMap", "_virtual_space").in(VmField("CMSCollector", "_markBitMap").in(collector));
  return {memory.field(space, {"VirtualSpace", "_low_boundary"}),
          memory.field(space, {"VirtualSpace", "_high_boundary"})};
}

}  // namespace

std::vector<base::AddressRange> gc_tables(VmMemory& memory, base::AddressRange heap,
                                          std::span<const base::AddressRange> vm_data) {
  if (heap.start == 0 || heap.end <= heap.start) return {};
  platform::SafeReader reader;
  const auto object_at = [&reader](uintptr_t address) {
    return words_in(reader, {address, address + kLargestGcObject});
  };
  const uintptr_t mark_stack_bytes = memory.flag("MarkStackSize") * sizeof(uintptr_t);
  const uintptr_t cms = memory.global("ConcurrentMarkSweepThread", "_collector");
  std::vector<base::AddressRange> tables = {card_table(memory, heap), cms_bitmap(memory, cms),
                                            mark_stack_in(object_at(cms), mark_stack_bytes)};
  // The parallel collector's bitmaps are static.
  for (const base::AddressRange& range : vm_data)
    std::ranges::copy(bitmaps_in(words_in(reader, range), heap), std::back_inserter(tables));
  // Those of G1 and Shenandoah are in an object that the heap's own points at.
  for (const uintptr_t pointer : object_at(memory.global("Universe", "_collectedHeap"))) {
    if (pointer >= heap.start && pointer < heap.end) continue;
    const std::vector<uintptr_t> words = object_at(pointer);
    const std::vector<base::AddressRange> bitmaps = bitmaps_in(words, heap);
    if (bitmaps.empty()) continue;
    std::ranges::copy(bitmaps, std::back_inserter(tables));
    tables.push_back(mark_stack_in(words, mark_stack_bytes));
  }
  std::erase_if(tables, [](const base::AddressRange& table) { return table.end <= table.start; });
  return tables;
}

}  // namespace nmtx::jni
