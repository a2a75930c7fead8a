// MALLOCTYPE picks one of several allocators, and none has a documented layout.
#include "platform/allocator.h"

#include "platform/aix/system.h"
#include "platform/interpose.h"
#include "platform/malloc_heaps.h"
#include "platform/modules.h"

namespace nmtx::platform {

bool libc_blocks_are_sparse() noexcept { return false; }

std::string_view replacement_allocator() noexcept {
  static const std::string_view name = []() -> std::string_view {
    void* bound = bound_function("malloc");
    if (bound == libc_function("malloc")) return "";
    const Module* module = module_of_running_code(reinterpret_cast<uintptr_t>(bound));
    return module != nullptr ? module->name : "the allocator";
  }();
  return name;
}

CheckedLayout malloc_layout() noexcept { return {}; }

std::optional<AllocatorTotals> allocator_totals() noexcept {
  const AllocatorTotals totals = aix::system::malloc_totals();
  // No process has nothing in use: this allocator does not keep the figures.
  return totals.in_use_bytes > 0 ? std::optional(totals) : std::nullopt;
}

std::string trim_allocator() { return aix::system::disclaim_free_memory() ? "mallopt(M_DISCLAIM)" : ""; }

}  // namespace nmtx::platform
