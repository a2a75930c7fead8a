// Memory straight from the OS, for the tracker's own use. None of it passes through the hooks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace nmtx::base {

struct AddressRange {
  uintptr_t start = 0;
  uintptr_t end = 0;
};

size_t page_size() noexcept;

inline uintptr_t round_down_to_page(uintptr_t value) noexcept { return value & ~(page_size() - 1); }
inline uintptr_t round_up_to_page(uintptr_t value) noexcept {
  return round_down_to_page(value + page_size() - 1);
}

// Zeroed memory, resident only once written. Null if the OS refuses.
void* map_pages(size_t bytes) noexcept;

// Undoes one map_pages, or nothing for null. No other thread may be using the memory.
void unmap_pages(void* start) noexcept;

// The same, but inaccessible until commit_pages.
void* reserve_pages(size_t bytes) noexcept;
bool commit_pages(void* start, size_t bytes) noexcept;

// Makes guard pages of them, if the OS will.
void forbid_pages(void* start, size_t bytes) noexcept;

// Hands the pages back. They stay accessible, with unspecified contents.
void discard_pages(void* start, size_t bytes) noexcept;

// Every range that map_pages and reserve_pages have given out, unsorted.
std::vector<AddressRange> own_ranges();

}  // namespace nmtx::base
