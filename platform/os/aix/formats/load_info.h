// What loadquery(L_GETINFO) writes: a chain of ld_info records, the executable's first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/cpu/powerpc/bytes.h"

namespace nmtx::aix {

namespace ld_info_layout {
inline constexpr size_t kNext = 0;
inline constexpr size_t kTextStart = 16;
inline constexpr size_t kTextSize = 24;
inline constexpr size_t kDataStart = 32;
inline constexpr size_t kDataSize = 40;
inline constexpr size_t kFileName = 48;
}  // namespace ld_info_layout

struct Segment {
  uint64_t start = 0;
  uint64_t size = 0;

  bool holds(uint64_t address) const noexcept { return address - start < size; }
  bool operator==(const Segment&) const = default;
};

struct LoadInfo {
  Segment text;  // from the XCOFF file's header on
  Segment data;  // .data, then .bss
  std::string file;
  std::string member;  // empty outside an archive

  bool operator==(const LoadInfo&) const = default;
};

// The records before the first that is damaged.
std::vector<LoadInfo> parse_load_info(powerpc::Bytes records);

// As AIX's tools write it: "/usr/lib/libc.a(shr_64.o)".
std::string path_with_member(const std::string& file, const std::string& member);

}  // namespace nmtx::aix
