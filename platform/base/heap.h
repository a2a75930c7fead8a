// The tracker's private heap. Inside libnmtx.so, malloc and new come here, so the tracker never re-enters the
// host's allocator and its memory lies in known ranges. It works before any constructor has run.
#pragma once

#include <cstddef>

namespace nmtx::base {

inline constexpr size_t kHeapLimit = size_t{2} << 30;

// Null at the limit. A size that is a power of two, up to 64 KiB, is aligned to itself; others to 16.
void* heap_allocate(size_t size) noexcept;
void heap_release(void* block) noexcept;

bool heap_owns(const void* block) noexcept;
size_t heap_usable_size(const void* block) noexcept;
size_t heap_bytes_in_use() noexcept;
size_t heap_refusals() noexcept;

}  // namespace nmtx::base
