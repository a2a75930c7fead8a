#include "src/formats/recording/framing.h"

#include <fmt/core.h>

#include <boost/crc.hpp>
#include <stdexcept>

#include "src/formats/recording/codec.h"

namespace nmtx::formats::recording {
namespace {

constexpr std::string_view kMagic = "\x89NMTX\r\n\x1a";
constexpr size_t kWord = 4;

void append_word(uint32_t value, std::string& bytes) {
  for (size_t byte = 0; byte < kWord; byte++) bytes.push_back(static_cast<char>(value >> (8 * byte)));
}

uint32_t word_at(std::string_view bytes, size_t offset) {
  uint32_t value = 0;
  for (size_t byte = 0; byte < kWord; byte++) {
    value |= uint32_t{static_cast<unsigned char>(bytes[offset + byte])} << (8 * byte);
  }
  return value;
}

uint32_t checksum(std::string_view first, std::string_view second) {
  boost::crc_32_type crc;
  crc.process_bytes(first.data(), first.size());
  crc.process_bytes(second.data(), second.size());
  return crc.checksum();
}

}  // namespace

std::string file_header(uint32_t version) {
  std::string header(kMagic);
  append_word(version, header);
  append_word(checksum(header, {}), header);
  return header;
}

bool has_magic(std::string_view bytes) { return bytes.starts_with(kMagic); }

void check_header(std::string_view bytes) {
  if (bytes.empty()) throw Unreadable("is empty");
  if (!has_magic(bytes) && !kMagic.starts_with(bytes)) throw Unreadable("is not an nmtx recording");
  if (bytes.size() < kHeaderSize) throw Unreadable("is cut short within its header");
  const uint32_t version = word_at(bytes, kMagic.size());
  const bool damaged =
      bytes.substr(kHeaderSize - kWord, kWord) != file_header(version).substr(kHeaderSize - kWord);
  if (version > kVersion) {
    throw Unreadable(
        fmt::format("is a recording of version {}, and this nmtx reads up to version {}: use a newer nmtx{}",
                    version, kVersion, damaged ? " (or its header is damaged)" : ""));
  }
  if (damaged || version == 0) throw Unreadable("has a damaged header");
}

void append_record(std::string_view payload, std::string& file) {
  if (payload.size() > UINT32_MAX) throw std::length_error("a record is over 4 GiB");
  std::string length;
  append_word(static_cast<uint32_t>(payload.size()), length);
  file += length;
  append_word(checksum(length, payload), file);
  file += payload;
}

Record first_record(std::string_view bytes) {
  const uint64_t size = 2 * kWord + (bytes.size() < kWord ? 0 : uint64_t{word_at(bytes, 0)});
  if (size > bytes.size()) return {Fault::CutShort, {}, size};
  const std::string_view payload = bytes.substr(2 * kWord, word_at(bytes, 0));
  if (word_at(bytes, kWord) != checksum(bytes.substr(0, kWord), payload))
    return {Fault::WrongChecksum, {}, size};
  return {Fault::None, payload, size};
}

}  // namespace nmtx::formats::recording
