// Reads glibc's heaps from outside, while they change. It takes none of the allocator's locks, and trusts no
// word that it reads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "platform/malloc_heaps.h"

namespace nmtx::platform {

// Copies memory from an address into a buffer. False if it cannot, or would rather not.
using Peek = std::function<bool(uintptr_t address, std::span<std::byte> into)>;

// A range that holds nothing but malloc's chunks, end to end.
struct MallocHeap {
  uintptr_t start = 0;
  uintptr_t end = 0;
  uintptr_t first_chunk = 0;
  uintptr_t arena = 0;    // equal for the heaps of one arena, and 0 for the main one
  bool in_break = false;  // where a program that calls sbrk itself leaves holes
};

struct Chunk {
  uintptr_t start = 0;
  uintptr_t end = 0;
  bool in_use = false;  // one that waits in a cache for its next use is not
};

// The least that a live block takes up, with its header and padding.
Chunk chunk_around(uintptr_t block, uint64_t requested) noexcept;

// Whether a header that suits this chunk of a heap stands at its start.
bool has_header(const Chunk& chunk, const Peek& peek);

class HeapReader {
 public:
  // `peek` is asked mostly by rising address, and `peek_far` for wherever a link leads.
  HeapReader(const MallocLayout& layout, Peek peek, Peek peek_far);

  // False until malloc has set it up, and if its layout is unknown.
  bool found_main_arena() const { return main_arena_.has_value(); }

  // The heap in the data segment, which brk has grown from `start` to `end`.
  MallocHeap break_heap(uintptr_t start, uintptr_t end) const;

  // The heaps that start in [start, end), a part of an anonymous mapping, by rising address.
  std::vector<MallocHeap> heaps_in(uintptr_t start, uintptr_t end) const;

  // The chunk that starts at `address`. Nothing if there is none, as when the heap has changed under the
  // reader.
  std::optional<Chunk> chunk_at(const MallocHeap& heap, uintptr_t address) const;

  // The same for a chunk that malloc mapped by itself, outside any heap. `page` is the mapping's first.
  std::optional<Chunk> mapped_chunk_at(uintptr_t page) const;

 private:
  struct Arena {
    uintptr_t start = 0;
    uintptr_t bins = 0;
  };

  std::optional<Arena> find_main_arena() const;
  std::optional<MallocHeap> arena_heap_at(uintptr_t start) const;
  uintptr_t end_of_main_top() const;
  std::optional<MallocHeap> main_heap_at(uintptr_t start, uintptr_t& read_up_to) const;
  bool is_fencepost(uintptr_t address, uintptr_t word) const;
  bool waits_in_cache(uintptr_t block, uintptr_t size) const;
  bool is_linked(uintptr_t block, uintptr_t size, bool scrambled) const;
  bool is_thread_cache_of(uintptr_t key, uintptr_t size) const;

  const MallocLayout layout_;
  const Peek peek_;
  const Peek peek_far_;
  const std::optional<Arena> main_arena_ = find_main_arena();
  const uintptr_t main_top_end_ = end_of_main_top();
};

}  // namespace nmtx::platform
