#include "platform/cpu/powerpc/bytes.h"

#include <algorithm>
#include <cstring>

namespace nmtx::powerpc {
namespace {

bool fetch_from_buffer(const void* buffer, uint64_t position, std::span<std::byte> into) {
  std::memcpy(into.data(), static_cast<const std::byte*>(buffer) + position, into.size());
  return true;
}

}  // namespace

Bytes::Bytes(std::span<const std::byte> buffer) noexcept
    : Bytes(fetch_from_buffer, buffer.data(), 0, buffer.size()) {}

Bytes Bytes::slice(uint64_t offset, uint64_t size) const noexcept {
  return holds(offset, size) ? Bytes(fetch_, source_, position_ + offset, size) : Bytes();
}

bool Bytes::copy(uint64_t offset, std::span<std::byte> into) const noexcept {
  return holds(offset, into.size()) && (into.empty() || fetch_(source_, position_ + offset, into));
}

Reader& Reader::seek(uint64_t offset) noexcept {
  ok_ = ok_ && offset <= bytes_.size();
  if (ok_) offset_ = offset;
  return *this;
}

Reader& Reader::skip(uint64_t count) noexcept {
  ok_ = ok_ && bytes_.holds(offset_, count);
  return seek(offset_ + count);
}

uint8_t Reader::u8() noexcept {
  if (ok_ && offset_ - window_start_ >= window_size_) {
    window_start_ = offset_;
    window_size_ = std::min<uint64_t>(window_.size(), bytes_.size() - offset_);
    ok_ = window_size_ > 0 && bytes_.copy(offset_, std::span(window_).first(window_size_));
  }
  return ok_ ? static_cast<uint8_t>(window_[offset_++ - window_start_]) : 0;
}

uint64_t Reader::number(size_t width) noexcept {
  uint64_t value = 0;
  for (size_t i = 0; i < width; ++i) {
    value |= uint64_t{u8()} << 8 * (order_ == std::endian::big ? width - 1 - i : i);
  }
  return ok_ ? value : 0;
}

std::string Reader::c_string() {
  std::string text;
  while (const uint8_t byte = u8()) text += static_cast<char>(byte);
  return ok_ ? text : std::string();
}

std::string Reader::padded_string(size_t width) {
  std::string text;
  while (ok_ && text.size() < width) text += static_cast<char>(u8());
  text.resize(std::strlen(text.c_str()));
  return ok_ ? text : std::string();
}

}  // namespace nmtx::powerpc
