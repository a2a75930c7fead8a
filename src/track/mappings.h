// Books the host's mappings. Each one takes a stack, since they are few and large.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "platform/base/pages.h"
#include "platform/stack_cursor.h"
#include "src/track/region_map.h"

namespace nmtx::track {

inline constexpr size_t kMaxRegions = size_t{1} << 20;

struct Mapping {
  uintptr_t start = 0;
  size_t length = 0;
  bool committed = false;
  bool file_backed = false;
  bool fixed = false;          // placed over whatever was there
  bool for_allocator = false;  // called from inside malloc, where no stack can be taken safely
};

// Call these after the system call has succeeded. `cursor` is at or inside the frame of `caller_pc`.
void book_mapping(const Mapping& mapping, const platform::StackCursor& cursor, uintptr_t caller_pc) noexcept;
void book_protection(uintptr_t start, size_t length, bool committed) noexcept;

// A range leaves the books before the system call, since another thread may map it right after.
class Unmapping {
 public:
  Unmapping(uintptr_t start, size_t length) noexcept;
  void restore() const noexcept;
  void moved_to(uintptr_t start, size_t length) const noexcept;

 private:
  std::vector<RegionMap::Piece> pieces_;
};

// The length of the whole mapping that starts at `start`, or 0.
size_t mapped_length_at(uintptr_t start) noexcept;

// Drops the libraries' regions of an earlier run. The VM's are labelled anew, since they still hold.
void carry_regions_over() noexcept;

// What a preloaded allocator has mapped, by rising address. No account counts it, since its blocks are
// counted.
std::vector<base::AddressRange> allocator_ranges();

size_t region_count() noexcept;

}  // namespace nmtx::track
