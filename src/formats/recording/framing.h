// The file's header, and the length and checksum before each record.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace nmtx::formats::recording {

// It rises only for a change that older readers could not skip.
inline constexpr uint32_t kVersion = 1;

inline constexpr size_t kHeaderSize = 16;

std::string file_header(uint32_t version = kVersion);

// Whether the bytes start as a recording of any version does.
bool has_magic(std::string_view bytes);

// Throws Unreadable unless the bytes start with a sound header of a version that this build reads.
void check_header(std::string_view bytes);

void append_record(std::string_view payload, std::string& file);

enum class Fault : uint8_t { None, CutShort, WrongChecksum };

struct Record {
  Fault fault = Fault::None;
  std::string_view payload;
  uint64_t size = 0;  // with its length and checksum; if it is cut short, at least this
};

// The record that `bytes` starts with.
Record first_record(std::string_view bytes);

}  // namespace nmtx::formats::recording
