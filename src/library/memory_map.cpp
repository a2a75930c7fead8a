#include "src/library/memory_map.h"

#include <new>
#include <string>

#include "platform/memory_map.h"
#include "src/measure/resident_pages.h"

namespace nmtx {
namespace {

struct Pages {
  const platform::Mapping& mapping;
  measure::ResidentPages resident;
};

int64_t probe_range(void* context, uintptr_t from, uintptr_t to) {
  auto& [mapping, pages] = *static_cast<Pages*>(context);
  // A reservation may span terabytes, which take seconds to probe.
  if (from <= mapping.start && to >= mapping.end && mapping.resident_bytes) return *mapping.resident_bytes;
  const int64_t bytes = pages.bytes_in(from, to);
  return pages.failed() ? -1 : bytes;
}

}  // namespace

bool list_mappings(bool (*visit)(void* context, const nmtx_mapping* mapping), void* context) noexcept try {
  const platform::PageProbe probe;
  std::string name;
  const auto pass_on = [&](const platform::Mapping& mapping) {
    Pages pages{mapping, {probe, mapping}};
    name = mapping.name;
    const nmtx_mapping told{.start = mapping.start,
                            .end = mapping.end,
                            .name = name.c_str(),
                            .file_offset = mapping.file_offset,
                            .readable = mapping.readable,
                            .writable = mapping.writable,
                            .executable = mapping.executable,
                            .shared = mapping.shared,
                            .is_file = mapping.backing == platform::Backing::File,
                            .deleted = mapping.deleted,
                            .resident_bytes = mapping.resident_bytes.value_or(-1),
                            .anonymous_bytes = mapping.anonymous_bytes,
                            .swap_bytes = mapping.swap_bytes,
                            .huge_page_bytes = mapping.transparent_huge_bytes + mapping.reserved_huge_bytes,
                            .pages = &pages,
                            .probe = probe_range};
    return visit(context, &told);
  };
  return platform::for_each_mapping(pass_on).empty();
} catch (const std::bad_alloc&) {
  return false;
}

}  // namespace nmtx
