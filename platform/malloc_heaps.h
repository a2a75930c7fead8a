// What is known of the process's malloc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "platform/base/pages.h"

namespace nmtx::platform {

// The library that stands in for the C library's malloc, such as "libjemalloc.so.2"; or "". The first call
// takes the loader's lock.
std::string_view replacement_allocator() noexcept;

// How a cached chunk points to the next. glibc scrambles the link from 2.32 on, and so does RHEL 8's 2.28.
enum class Links : uint8_t { Plain, Scrambled, Either };

// What a HeapReader must be told. The rest it learns from the heaps themselves.
struct MallocLayout {
  Links links = Links::Either;   // which is slower to read
  base::AddressRange libc_data;  // the main arena lies somewhere in it
  uintptr_t page_size = 0;
};

struct CheckedLayout {
  std::optional<MallocLayout> layout;  // nothing if the heaps cannot be read
  std::string_view fault;              // why not; empty on a system whose heaps never can
};

// The first call takes the loader's lock, and checks the layout against a few small blocks. Make it on a
// thread of the host's, since a thread's first malloc may reserve an arena.
CheckedLayout malloc_layout() noexcept;

struct AllocatorTotals {
  int64_t in_use_bytes = 0;
  int64_t free_bytes = 0;  // resident or not
};

// The allocator's own figures, on systems where its heaps cannot be read. It takes the allocator's locks.
std::optional<AllocatorTotals> allocator_totals() noexcept;

// Asks the process's allocator to give its free memory back to the OS. Returns the name of the call that did
// it, or "" if the allocator offers none.
std::string trim_allocator();

}  // namespace nmtx::platform
