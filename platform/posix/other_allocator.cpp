#include "platform/other_allocator.h"

#include <algorithm>

#include "platform/interpose.h"
#include "platform/malloc_heaps.h"
#include "platform/modules.h"

namespace nmtx::platform {
namespace {

// A library that is loaded later may bring an allocator of its own, which is not the one behind malloc.
template <typename Function>
void find_in(std::string_view library, const char* name, Function*& function) {
  void* const found = bound_function(name);
  const Module* module = found != nullptr ? module_at(code_address(found)) : nullptr;
  if (module != nullptr && module->name == library) function = reinterpret_cast<Function*>(found);
}

}  // namespace

const OtherAllocator* OtherAllocator::get() noexcept {
  static const OtherAllocator allocator(replacement_allocator());
  return allocator.name_.empty() ? nullptr : &allocator;
}

OtherAllocator::OtherAllocator(std::string_view library) noexcept : name_(library) {
  if (library.empty()) return;
  find_in(library, "nallocx", nallocx_);
  find_in(library, "mallctl", mallctl_);
  find_in(library, "MallocExtension_GetNumericProperty", property_);
  find_in(library, "MallocExtension_ReleaseFreeMemory", release_);
  find_in(library, "mi_good_size", good_size_);
  find_in(library, "mi_thread_init", thread_init_);
  find_in(library, "mi_collect", collect_);
  if (mallctl_ != nullptr) name_ = "jemalloc";
  if (property_ != nullptr) name_ = "tcmalloc";
  if (collect_ != nullptr) name_ = "mimalloc";
}

base::AddressRange OtherAllocator::extent_of(uintptr_t block, uint64_t requested) const noexcept {
  uint64_t size = std::max<uint64_t>(requested, 1);
  if (nallocx_ != nullptr) size = std::max<uint64_t>(size, nallocx_(size, 0));
  if (good_size_ != nullptr) size = std::max<uint64_t>(size, good_size_(size));
  // jemalloc gives a large block pages of its own, and starts it at a random place in the first.
  const bool has_own_pages = mallctl_ != nullptr && size >= 4 * base::page_size();
  const uintptr_t within_page = has_own_pages ? base::page_size() - 1 : 0;
  return {block & ~within_page, (block + size + within_page) & ~within_page};
}

std::optional<int64_t> OtherAllocator::statistic(const char* name) const noexcept {
  size_t value = 0;
  size_t length = sizeof(value);
  const bool known = mallctl_ != nullptr ? mallctl_(name, &value, &length, nullptr, 0) == 0
                                         : property_ != nullptr && property_(name, &value) != 0;
  return known ? std::optional(static_cast<int64_t>(value)) : std::nullopt;
}

// mimalloc counts its blocks only in a debug build.
std::optional<AllocatorFigures> OtherAllocator::figures() const noexcept {
  const bool is_jemalloc = mallctl_ != nullptr;
  if (uint64_t refresh = 1; is_jemalloc) mallctl_("epoch", nullptr, nullptr, &refresh, sizeof(refresh));
  const auto held = statistic(is_jemalloc ? "stats.resident" : "generic.total_physical_bytes");
  const auto given = statistic(is_jemalloc ? "stats.allocated" : "generic.current_allocated_bytes");
  if (!held || !given) return {};
  // To jemalloc, the threads' caches and what waits in them are allocated. Arena 4096 is the sum of all.
  int64_t live = *given;
  for (const char* own : {"stats.arenas.4096.tcache_bytes", "stats.arenas.4096.internal"})
    live -= is_jemalloc ? statistic(own).value_or(0) : 0;
  return AllocatorFigures{.live_bytes = live, .idle_bytes = std::max<int64_t>(0, *held - live)};
}

std::string_view OtherAllocator::purge() const noexcept {
  if (mallctl_ != nullptr && mallctl_("arena.4096.purge", nullptr, nullptr, nullptr, 0) == 0)
    return "jemalloc's purge";
  if (release_ != nullptr) {
    release_();
    return "tcmalloc's ReleaseFreeMemory";
  }
  if (collect_ == nullptr) return "";
  // It does nothing on a thread that has never allocated.
  if (thread_init_ != nullptr) thread_init_();
  collect_(true);
  return "mi_collect";
}

}  // namespace nmtx::platform
