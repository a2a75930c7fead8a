#include "platform/malloc_heaps.h"

#include <malloc.h>

#include <atomic>

#include "platform/base/saved_errno.h"
#include "platform/interpose.h"
#include "platform/layout_check.h"
#include "platform/linux/elf_image.h"
#include "platform/modules.h"
#include "platform/other_allocator.h"

namespace nmtx::platform {
namespace {

base::AddressRange initialised_data_of(const void* function) {
  base::AddressRange data;
  for_each_loaded_object([&](const dl_phdr_info& info) {
    if (!ElfImage(info).holds(function)) return;
    for (const ElfImage::Segment& segment : std::span(info.dlpi_phdr, info.dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) == 0) continue;
      data = {info.dlpi_addr + segment.p_vaddr, info.dlpi_addr + segment.p_vaddr + segment.p_filesz};
    }
  });
  return data;
}

}  // namespace

std::string_view replacement_allocator() noexcept {
  static const std::string_view name = []() -> std::string_view {
    void* bound = bound_function("malloc");
    if (bound == libc_function("malloc")) return "";
    const Module* module = module_at(reinterpret_cast<uintptr_t>(bound));
    return module != nullptr ? module->name : "the allocator";
  }();
  return name;
}

CheckedLayout malloc_layout() noexcept {
  static const MallocFunctions kLibc{reinterpret_cast<void* (*)(size_t)>(libc_function("malloc")),
                                     reinterpret_cast<void (*)(void*)>(libc_function("free"))};
  static const base::AddressRange kData = initialised_data_of(reinterpret_cast<void*>(kLibc.allocate));
  static constinit std::atomic<LayoutCheck> checked{LayoutCheck::NotRun};

  MallocLayout layout{Links::Either, kData, base::page_size()};
  // A first call of glibc's malloc would make a heap that nothing needs, and race with the other's sbrk.
  if (!replacement_allocator().empty()) return {layout};

  const base::SavedErrno saved;
  if (checked == LayoutCheck::NotRun) checked = check_layout(layout, kLibc);
  switch (checked) {
    case LayoutCheck::NotRun:
      return {.fault = "there was no memory or file descriptor to check its layout with"};
    case LayoutCheck::UnknownChunks:
      return {.fault = "this C library's blocks have a layout that nmtx does not know"};
    case LayoutCheck::UnknownArenas:
      return {.fault = "this C library's arenas have a layout that nmtx does not know"};
    case LayoutCheck::UnknownCaches:
      return {.fault = "this C library keeps freed blocks in a way that nmtx does not know"};
    case LayoutCheck::PlainLinks:
    case LayoutCheck::ScrambledLinks:
      layout.links = checked == LayoutCheck::PlainLinks ? Links::Plain : Links::Scrambled;
  }
  return {layout};
}

std::optional<AllocatorTotals> allocator_totals() noexcept { return std::nullopt; }

// glibc's allocator stays within reach of a program that has another.
std::string trim_allocator() {
  const OtherAllocator* other = OtherAllocator::get();
#ifdef __GLIBC__
  malloc_trim(0);
  if (other == nullptr) return "malloc_trim";
#endif
  return other != nullptr ? std::string(other->purge()) : "";
}

}  // namespace nmtx::platform
