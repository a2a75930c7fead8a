#pragma once

#include <memory>

#include "src/allocators/allocator_driver.h"

namespace nmtx::allocators {

// `is_replaced` if another allocator is behind malloc.
std::unique_ptr<AllocatorDriver> make_glibc(bool is_replaced);

}  // namespace nmtx::allocators
