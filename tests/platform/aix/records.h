// Builds PowerPC's and AIX's records byte by byte. The offsets are spelled out, apart from the decoders' own.
#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/cpu/powerpc/bytes.h"

namespace nmtx::testing {

class Record {
 public:
  explicit Record(std::endian order = std::endian::big) : order_(order) {}

  Record& number(uint64_t value, size_t width) {
    for (size_t i = 0; i < width; ++i) {
      data += static_cast<char>(value >> 8 * (order_ == std::endian::big ? width - 1 - i : i));
    }
    return *this;
  }
  Record& u8(uint8_t value) { return number(value, 1); }
  Record& u16(uint16_t value) { return number(value, 2); }
  Record& u32(uint32_t value) { return number(value, 4); }
  Record& u64(uint64_t value) { return number(value, 8); }
  Record& text(std::string_view letters) {
    data += letters;
    return *this;
  }
  Record& pad_to(size_t size) {
    data.resize(size);
    return *this;
  }
  Record& align(size_t step) { return pad_to((data.size() + step - 1) / step * step); }

  Record& instructions(size_t count) {
    constexpr uint32_t kNop = 0x6000'0000;
    while (count-- > 0) u32(kNop);
    return *this;
  }

  // Code, and a table with its size and any name.
  Record& function(size_t count, std::string_view name) {
    instructions(count).u32(0).u8(0).u8(9).u8(0x20).u8(name.empty() ? 0 : 0x40).u32(0).u32(count * 4);
    return name.empty() ? *this : u16(name.size()).text(name).align(4);
  }

  powerpc::Bytes bytes() const { return powerpc::Bytes(std::as_bytes(std::span(data))); }

  std::string data;

 private:
  std::endian order_;
};

// Three instructions, and a table with every optional field.
inline Record function_with_every_field(std::endian order, size_t pointer_size) {
  Record code(order);
  code.instructions(3).u32(0).u8(0).u8(12).u8(0x28).u8(0xF7).u8(0x85).u8(0xC7).u8(2).u8(3 << 1 | 1);
  code.u32(0x1234'5678).u32(12).u32(0xABCD).u32(2).u32(7).u32(8).u16(3).text("all").u8(31);
  code.u8(5 << 2 | 2).u8(4 << 1 | 1).u32(0xA000'0000).u16(0).u8(0x28).align(4).number(0x4321, pointer_size);
  return code;
}

inline std::string ld_info_record(uint64_t text, uint64_t text_size, uint64_t data, uint64_t data_size,
                                  std::string_view file, std::string_view member, bool last) {
  Record rest;
  rest.pad_to(12).u64(text).u64(text_size).u64(data).u64(data_size).text(file).u8(0).text(member).u8(0);
  const size_t size = (4 + rest.data.size() + 7) / 8 * 8;
  return Record().u32(last ? 0 : size).text(rest.data).pad_to(size).data;
}

struct MapEntry {
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t flags = 0;
  std::string object;
  std::string file;
  std::string member;
};

inline Record map_file(const std::vector<MapEntry>& entries) {
  Record file;
  Record names;
  const size_t names_start = (entries.size() + 1) * 176;
  for (const MapEntry& entry : entries) {
    Record record;
    record.u64(entry.size).u64(entry.address).text(entry.object).pad_to(80).u64(0x2000).u32(entry.flags);
    file.text(record.u32(entry.file.empty() ? 0 : names_start + names.data.size()).pad_to(176).data);
    if (!entry.file.empty()) names.text(entry.file).u8(0).text(entry.member).u8(0);
  }
  return file.pad_to(names_start).text(names.data);
}

inline Record psinfo_file(uint32_t threads, uint64_t user, uint64_t resident_kib, uint64_t started,
                          char state) {
  Record file;
  file.pad_to(8).u32(threads).pad_to(24).u64(user).pad_to(40).u64(77).pad_to(96).u64(999'999).u64(
      resident_kib);
  return file.u64(started).pad_to(358).u8(state).pad_to(448);
}

}  // namespace nmtx::testing
