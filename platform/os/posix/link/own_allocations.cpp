// The linker sends every allocation call inside libnmtx.so here (--wrap), the C++ runtime's included.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstring>

#include "platform/base/heap.h"

using nmtx::base::heap_allocate;
using nmtx::base::heap_owns;

namespace {

// The C++ runtime's first act is to set memory aside to throw from. Without it, bad_alloc would end the host,
// so that one block is granted even if the heap cannot be opened.
alignas(std::max_align_t) constinit std::array<std::byte, size_t{128} << 10> first_block{};
constinit std::atomic<bool> called_before{false};

}  // namespace

extern "C" {

// For blocks that libc hands out, as realpath and open_memstream do.
void __real_free(void* block);
void* __real_realloc(void* block, size_t size);

void* __wrap_malloc(size_t size) {
  const bool is_first = !called_before && !called_before.exchange(true);
  void* const block = heap_allocate(size);
  return block == nullptr && is_first && size <= first_block.size() ? first_block.data() : block;
}

void* __wrap_aligned_alloc(size_t alignment, size_t size) {
  return heap_allocate(std::bit_ceil(std::max(alignment, size)));
}

void* __wrap_calloc(size_t count, size_t size) {
  if (__builtin_mul_overflow(count, size, &size)) return nullptr;
  void* block = heap_allocate(size);
  return block != nullptr ? std::memset(block, 0, size) : nullptr;
}

void __wrap_free(void* block) {
  if (heap_owns(block)) {
    nmtx::base::heap_release(block);
  } else if (block != nullptr && block != first_block.data()) {
    __real_free(block);
  }
}

void* __wrap_realloc(void* block, size_t size) {
  if (block == nullptr) return heap_allocate(size);
  if (!heap_owns(block)) return __real_realloc(block, size);
  const size_t old_size = nmtx::base::heap_usable_size(block);
  if (size <= old_size) return block;
  void* grown = heap_allocate(size);
  if (grown == nullptr) return nullptr;
  std::memcpy(grown, block, old_size);
  nmtx::base::heap_release(block);
  return grown;
}

}  // extern "C"
