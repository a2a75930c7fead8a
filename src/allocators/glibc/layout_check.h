// Holds the HeapReader against blocks whose state is known.
#pragma once

#include <cstddef>
#include <cstdint>

#include "src/allocators/glibc/heap_reader.h"

namespace nmtx::allocators::glibc {

struct MallocFunctions {
  void* (*allocate)(size_t);
  void (*release)(void*);
};

enum class LayoutCheck : uint8_t {
  NotRun,
  UnknownChunks,
  UnknownArenas,
  UnknownCaches,
  PlainLinks,
  ScrambledLinks
};

// It finds out `layout.links` for itself. It allocates only small blocks, because to free a mapped one would
// raise the host's mmap threshold.
LayoutCheck check_layout(MallocLayout layout, const MallocFunctions& functions) noexcept;

}  // namespace nmtx::allocators::glibc
