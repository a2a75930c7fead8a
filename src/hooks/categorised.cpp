#include "src/hooks/categorised.h"

#include "platform/interpose.h"
#include "src/hooks/allocator_call.h"

namespace nmtx::hooks {
namespace {

// A call of malloc from here would reach the tracker's private heap.
struct HostAllocator {
  void* (*malloc)(size_t) = reinterpret_cast<void* (*)(size_t)>(platform::bound_function("malloc"));
  void (*free)(void*) = reinterpret_cast<void (*)(void*)>(platform::bound_function("free"));
};

const HostAllocator& host() {
  static const HostAllocator allocator;
  return allocator;
}

}  // namespace

void* reallocate_as(const char* category, void* block, size_t size, uintptr_t caller_pc, void* (*call)(void*),
                    void* context) noexcept {
  const tracker::Label label{.category = category};
  return reallocate(block, {size, caller_pc, &label}, [&] { return call(context); });
}

void* allocate_for(const char* owner, const char* category, size_t size, uintptr_t caller_pc) noexcept {
  const tracker::Label label{owner, category};
  return allocate({size, caller_pc, &label}, [&] { return host().malloc(size); });
}

void release(void* block) noexcept {
  heap().remove(this_thread, block);
  inside_allocator([&] { host().free(block); });
}

}  // namespace nmtx::hooks
