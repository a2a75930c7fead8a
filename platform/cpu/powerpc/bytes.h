// Bounded bytes, and the one reader through which every PowerPC and AIX format is decoded.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace nmtx::powerpc {

// A range of a buffer, a file or memory that may be unmapped at any moment. It is only ever copied from, so
// a source that has gone gives a failed read instead of a fault.
class Bytes {
 public:
  using Fetch = bool (*)(const void* source, uint64_t position, std::span<std::byte> into);

  Bytes() = default;
  explicit Bytes(std::span<const std::byte> buffer) noexcept;
  Bytes(Fetch fetch, const void* source, uint64_t position, uint64_t size) noexcept
      : fetch_(fetch), source_(source), position_(position), size_(size) {}

  uint64_t size() const noexcept { return size_; }
  bool holds(uint64_t offset, uint64_t size) const noexcept {
    return offset <= size_ && size <= size_ - offset;
  }

  // Empty unless all of it lies within these.
  Bytes slice(uint64_t offset, uint64_t size) const noexcept;
  Bytes from(uint64_t offset) const noexcept { return slice(offset, size_ - offset); }

  bool copy(uint64_t offset, std::span<std::byte> into) const noexcept;

 private:
  Fetch fetch_ = nullptr;
  const void* source_ = nullptr;
  uint64_t position_ = 0;
  uint64_t size_ = 0;
};

// A read that fails gives 0, and so does every later one: check ok() once, at the end of a record.
class Reader {
 public:
  explicit Reader(Bytes bytes, std::endian order = std::endian::big) noexcept
      : bytes_(bytes), order_(order) {}

  bool ok() const noexcept { return ok_; }
  uint64_t offset() const noexcept { return offset_; }

  Reader& seek(uint64_t offset) noexcept;
  Reader& skip(uint64_t count) noexcept;

  uint64_t number(size_t width) noexcept;
  uint8_t u8() noexcept;
  uint16_t u16() noexcept { return static_cast<uint16_t>(number(2)); }
  uint32_t u32() noexcept { return static_cast<uint32_t>(number(4)); }
  uint64_t u64() noexcept { return number(8); }

  // Text that a NUL ends.
  std::string c_string();

  // Text in a field of `width` bytes, which a NUL may end early.
  std::string padded_string(size_t width);

 private:
  Bytes bytes_;
  std::endian order_;
  bool ok_ = true;
  uint64_t offset_ = 0;

  // A fetch can cost a system call. The window is small because hooks run on whatever stack is left.
  std::array<std::byte, 512> window_;
  uint64_t window_start_ = 0;
  uint64_t window_size_ = 0;
};

}  // namespace nmtx::powerpc
