#include "platform/base/pages.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

namespace nmtx::base {
namespace {

struct OwnRange {
  uintptr_t start;
  std::atomic<uintptr_t> end;  // stored last: 0 until the entry is whole
};

constexpr size_t kMaxRanges = 16384;
constinit std::array<OwnRange, kMaxRanges> ranges{};
constinit std::atomic<size_t> range_count{0};

void* map(size_t bytes, int protection) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
#ifdef MAP_NORESERVE
  flags |= MAP_NORESERVE;
#endif
  bytes = (bytes + page_size() - 1) & ~(page_size() - 1);
  void* pages = mmap(nullptr, bytes, protection, flags, -1, 0);
  if (pages == MAP_FAILED) return nullptr;
  const size_t slot = range_count.fetch_add(1);
  if (slot >= kMaxRanges) {
    munmap(pages, bytes);
    return nullptr;
  }
#ifdef MADV_NOHUGEPAGE
  // The tables are sparse: a huge page would make 2 MiB resident for one entry.
  madvise(pages, bytes, MADV_NOHUGEPAGE);
#endif
  ranges[slot].start = reinterpret_cast<uintptr_t>(pages);
  ranges[slot].end.store(ranges[slot].start + bytes, std::memory_order_release);
  return pages;
}

}  // namespace

size_t page_size() noexcept { return static_cast<size_t>(getpagesize()); }

void* map_pages(size_t bytes) noexcept { return map(bytes, PROT_READ | PROT_WRITE); }

void* reserve_pages(size_t bytes) noexcept { return map(bytes, PROT_NONE); }

bool commit_pages(void* start, size_t bytes) noexcept {
  return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}

void forbid_pages(void* start, size_t bytes) noexcept { mprotect(start, bytes, PROT_NONE); }

void discard_pages(void* start, size_t bytes) noexcept {
  madvise(static_cast<char*>(start), bytes, MADV_DONTNEED);
}

std::vector<AddressRange> own_ranges() {
  std::vector<AddressRange> whole;
  for (size_t i = 0; i < std::min(range_count.load(), kMaxRanges); i++) {
    const uintptr_t end = ranges[i].end.load(std::memory_order_acquire);
    if (end != 0) whole.push_back({ranges[i].start, end});
  }
  return whole;
}

}  // namespace nmtx::base
