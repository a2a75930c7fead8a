#include "platform/libc.h"

#include <malloc.h>

#include "platform/binary/elf/elf_image.h"
#include "platform/interpose.h"

namespace nmtx::platform {

std::string_view libc_name() noexcept { return "glibc"; }

base::AddressRange libc_data() noexcept {
  const void* const function = libc_function("malloc");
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

std::optional<AllocatorTotals> libc_malloc_totals() noexcept { return std::nullopt; }

std::string_view trim_libc_malloc() noexcept {
  malloc_trim(0);
  return "malloc_trim";
}

}  // namespace nmtx::platform
