// AIX's linker has no --wrap. But it binds each call to a definition inside the module if there is one, and
// these are not exported, so they serve libnmtx.so alone.
#include <cerrno>
#include <cstddef>

#include "platform/interpose.h"

extern "C" {

void* __wrap_malloc(size_t size);
void* __wrap_aligned_alloc(size_t alignment, size_t size);
void* __wrap_calloc(size_t count, size_t size);
void* __wrap_realloc(void* block, size_t size);
void __wrap_free(void* block);

void __real_free(void* block) {
  static const auto libc_free = reinterpret_cast<void (*)(void*)>(nmtx::platform::libc_function("free"));
  libc_free(block);
}

void* __real_realloc(void* block, size_t size) {
  static const auto libc_realloc =
      reinterpret_cast<void* (*)(void*, size_t)>(nmtx::platform::libc_function("realloc"));
  return libc_realloc(block, size);
}

void* malloc(size_t size) { return __wrap_malloc(size); }
void* calloc(size_t count, size_t size) { return __wrap_calloc(count, size); }
void* realloc(void* block, size_t size) { return __wrap_realloc(block, size); }
void free(void* block) { __wrap_free(block); }
void* aligned_alloc(size_t alignment, size_t size) { return __wrap_aligned_alloc(alignment, size); }

int posix_memalign(void** block, size_t alignment, size_t size) {
  *block = __wrap_aligned_alloc(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}

// The names that AIX's headers give them under _LINUX_SOURCE_COMPAT, and with vector code.
void* __linux_malloc(size_t size) { return __wrap_malloc(size); }
void* __linux_calloc(size_t count, size_t size) { return __wrap_calloc(count, size); }
void* __linux_realloc(void* block, size_t size) { return __wrap_realloc(block, size); }
void* vec_malloc(size_t size) { return __wrap_malloc(size); }
void* vec_calloc(size_t count, size_t size) { return __wrap_calloc(count, size); }
void* vec_realloc(void* block, size_t size) { return __wrap_realloc(block, size); }
void vec_free(void* block) { __wrap_free(block); }

}  // extern "C"
