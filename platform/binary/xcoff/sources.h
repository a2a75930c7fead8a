// Where a module's bytes come from: its image in memory, and its file. Both may be used inside a hook.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <string>

#include "platform/cpu/powerpc/bytes.h"
#include "platform/descriptor.h"
#include "platform/os/aix/formats/load_info.h"
#include "platform/safe_reader.h"

namespace nmtx::aix {

// Reading is a cancellation point, which malloc must not become.
class NoCancellation {
 public:
  NoCancellation() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  ~NoCancellation() { pthread_setcancelstate(before_, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

// A module that is unloaded meanwhile gives a failed read.
class GuardedMemory {
 public:
  // Valid as long as this is.
  powerpc::Bytes bytes(Segment segment) const noexcept { return {fetch, this, segment.start, segment.size}; }

 private:
  static bool fetch(const void* self, uint64_t address, std::span<std::byte> into);

  NoCancellation no_cancellation_;
  platform::SafeReader reader_;
};

class InputFile {
 public:
  explicit InputFile(const std::string& path) noexcept;

  // Valid as long as this is. Empty unless the path names a regular file that can be read.
  powerpc::Bytes bytes() const noexcept { return {fetch, this, 0, size_}; }

 private:
  static bool fetch(const void* self, uint64_t offset, std::span<std::byte> into);

  NoCancellation no_cancellation_;
  platform::Descriptor file_;
  uint64_t size_ = 0;
};

}  // namespace nmtx::aix
