#include "jni/hotspot/nmt_summary.h"

#include <algorithm>

#include "platform/ascii.h"

namespace nmtx::jni {
namespace {

std::optional<int64_t> kilobytes_after(std::string_view key, std::string_view line) {
  const size_t at = line.find(key);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + key.size());
  const auto number = ascii::to_integer<uint64_t>(line.substr(0, line.find("KB")));
  // HotSpot's counters can run below zero, and are printed unsigned.
  if (!number || *number > INT64_MAX / 1024) return {};
  return *number * 1024;
}

}  // namespace

// "-    Java Heap (reserved=131072KB, committed=131072KB)"
std::vector<VmCategory> categories_in_nmt_summary(std::string_view summary) {
  std::vector<VmCategory> categories;
  for (const std::string_view line : ascii::split(summary, "\n")) {
    const auto reserved = kilobytes_after("(reserved=", line);
    const auto committed = kilobytes_after(" committed=", line);
    if (!line.starts_with('-') || !reserved || !committed) continue;
    categories.push_back(
        {std::string(ascii::trim(line.substr(1, line.find("(reserved=") - 1))), *reserved, *committed});
  }
  std::ranges::stable_sort(categories, std::greater(), &VmCategory::committed_bytes);
  return categories;
}

}  // namespace nmtx::jni
