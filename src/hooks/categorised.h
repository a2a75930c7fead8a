// Allocations whose caller says what they are for: those of nmtx::os and of the Java API.
#pragma once

#include <cstddef>
#include <cstdint>

namespace nmtx::hooks {

// Counts what `call` does as one realloc of `block`, which may be null. `category` must be interned.
void* reallocate_as(const char* category, void* block, size_t size, uintptr_t caller_pc,
                    void* (*call)(void* context), void* context) noexcept;

// From the host's allocator, for code inside the tracker. `owner` must be pooled.
void* allocate_for(const char* owner, const char* category, size_t size, uintptr_t caller_pc) noexcept;
void release(void* block) noexcept;

}  // namespace nmtx::hooks
