// A malloc whose blocks have a header that no glibc has. Preloaded under the name libc.so.6, it passes for
// the C library's own.
#include <stddef.h>
#include <string.h>

void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

struct Header {
  void* start;
  size_t size;
  size_t unused[2];
};

static struct Header* header_of(void* block) { return (struct Header*)block - 1; }

static void* allocate(size_t alignment, size_t size) {
  const size_t room = alignment > sizeof(struct Header) ? alignment : sizeof(struct Header);
  char* start = __libc_memalign(alignment, room + size);
  if (start == NULL) return NULL;
  *header_of(start + room) = (struct Header){start, size, {0, 0}};
  return start + room;
}

static void release(void* block) {
  if (block != NULL) __libc_free(header_of(block)->start);
}

void* malloc(size_t size) { return allocate(16, size); }

void* aligned_alloc(size_t alignment, size_t size) { return allocate(alignment, size); }

void free(void* block) { release(block); }

void* calloc(size_t count, size_t size) {
  void* block = allocate(16, count * size);
  return block != NULL ? memset(block, 0, count * size) : NULL;
}

void* realloc(void* old, size_t size) {
  void* block = allocate(16, size);
  if (block == NULL || old == NULL) return block;
  memcpy(block, old, header_of(old)->size < size ? header_of(old)->size : size);
  release(old);
  return block;
}
