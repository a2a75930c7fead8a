#pragma once

#include <memory>
#include <string_view>

#include "src/allocators/allocator_driver.h"

namespace nmtx::allocators {

// Null unless the library is jemalloc.
std::unique_ptr<AllocatorDriver> find_jemalloc(std::string_view library);

}  // namespace nmtx::allocators
