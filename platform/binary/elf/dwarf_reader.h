// Reads DWARF's encodings from bounded memory. A read that fails gives 0 and marks the reader as failed.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

namespace nmtx::platform {

class DwarfReader {
 public:
  DwarfReader(std::span<const uint8_t> bounds, uintptr_t at)
      : at_(at), end_(reinterpret_cast<uintptr_t>(bounds.data()) + bounds.size()) {
    if (at < reinterpret_cast<uintptr_t>(bounds.data()) || at > end_) fail();
  }

  bool failed() const { return failed_; }
  bool done() const { return at_ == end_; }
  uintptr_t position() const { return at_; }

  void fail() {
    failed_ = true;
    at_ = end_;
  }

  void skip(uint64_t bytes) { bytes <= end_ - at_ ? void(at_ += bytes) : fail(); }

  // Ends the reader after `bytes` more.
  void limit(uint64_t bytes) { bytes <= end_ - at_ ? void(end_ = at_ + bytes) : fail(); }

  template <typename T>
  T fixed() {
    const uintptr_t from = at_;
    skip(sizeof(T));
    T value{};
    if (!failed_) std::memcpy(&value, reinterpret_cast<const void*>(from), sizeof(T));
    return value;
  }

  uint64_t uleb() { return leb(false); }
  int64_t sleb() { return static_cast<int64_t>(leb(true)); }

  // A DW_EH_PE value, either absolute or relative to its own place.
  uintptr_t pointer(uint8_t encoding) {
    constexpr uint8_t kRelativeTo = 0x70;
    constexpr uint8_t kOwnPlace = 0x10;
    const uintptr_t place = at_;
    if ((encoding & kRelativeTo) > kOwnPlace) fail();
    return number(encoding) + ((encoding & kRelativeTo) == kOwnPlace ? place : 0);
  }

  uint64_t number(uint8_t encoding) {
    switch (encoding & 0x0f) {
      case 0x01:
        return uleb();
      case 0x02:
        return fixed<uint16_t>();
      case 0x03:
        return fixed<uint32_t>();
      case 0x09:
        return sleb();
      case 0x0a:
        return fixed<int16_t>();
      case 0x0b:
        return fixed<int32_t>();
      case 0x00:
      case 0x04:
      case 0x0c:
        return fixed<uint64_t>();
      default:
        fail();
        return 0;
    }
  }

 private:
  uint64_t leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0 && shift < 57) value |= ~uint64_t{0} << (shift + 7);
      return value;
    }
    fail();
    return 0;
  }

  uintptr_t at_;
  uintptr_t end_;
  bool failed_ = false;
};

}  // namespace nmtx::platform
