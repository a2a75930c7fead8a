#include "platform/os/posix/mincore.h"

#include <sys/mman.h>

#include "platform/base/pages.h"

namespace nmtx::platform {
namespace {

// Systems disagree on the types of mincore's pointers.
template <typename Address, typename Flag>
int call(int (*function)(Address*, size_t, Flag*), uintptr_t start, std::span<uint8_t> pages) {
  return function(reinterpret_cast<Address*>(start), pages.size() * base::page_size(),
                  reinterpret_cast<Flag*>(pages.data()));
}

}  // namespace

bool pages_in_core(uintptr_t start, std::span<uint8_t> pages) noexcept {
  if (call(mincore, start, pages) != 0) return false;
  for (uint8_t& page : pages) page &= 1;
  return true;
}

}  // namespace nmtx::platform
