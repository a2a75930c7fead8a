// Calls an allocator whose entry points may call one another, and books the outcome once.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "src/track/blocks.h"

namespace nmtx::intercept {

// Whatever comes back through the hooks meanwhile passes through. glibc's allocator maps out of their sight,
// so there a mapping is a signal handler's, and is counted. `call` must not throw.
template <typename Call>
[[gnu::always_inline]] inline auto inside_allocator(Call call) {
  const bool is_glibc = track::cell_index.grain() == track::CellIndex::Grain::Sparse;
  const track::ScopedFlag inside(is_glibc ? track::this_thread.in_hook : track::this_thread.untracked);
  return call();
}

inline void* refusal() {
  errno = ENOMEM;
  return nullptr;
}

// `call` returns a new block, or null.
template <typename Call>
[[gnu::always_inline]] inline void* allocate(const track::Request& request, Call call) {
  if (track::refuses(request)) return refusal();
  return track::book_allocation(inside_allocator(call), request.size, request.caller_pc, request.label);
}

// `call` returns the block that replaces `block`, as realloc does.
template <typename Call>
[[gnu::always_inline]] inline void* reallocate(void* block, const track::Request& request, Call call) {
  track::Reallocation reallocation(block);
  void* const moved = reallocation.is_refused(request) ? refusal() : inside_allocator(call);
  if (moved != nullptr) {
    reallocation.moved(moved, request);
  } else if (request.size == 0) {
    reallocation.freed();
  } else {
    reallocation.failed();
  }
  return moved;
}

}  // namespace nmtx::intercept
