// The allocators of this process. The first call takes the loader's lock.
#pragma once

#include "platform/modules.h"
#include "src/allocators/allocator_driver.h"

namespace nmtx::allocators {

// It stays within reach of a program that has another.
const AllocatorDriver& libc_allocator();

// The one that stands in for it, and its module; or null.
const AllocatorDriver* preloaded_allocator();
const platform::Module* preloaded_module();

// The one behind malloc.
const AllocatorDriver& main_allocator();

// Trims both, and returns the name of the main one's call, or "".
std::string_view trim_all();

}  // namespace nmtx::allocators
