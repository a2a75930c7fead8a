#include "platform/binary/xcoff/sources.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nmtx::aix {

bool GuardedMemory::fetch(const void* self, uint64_t address, std::span<std::byte> into) {
  return static_cast<const GuardedMemory*>(self)->reader_.read_directly(address, into);
}

InputFile::InputFile(const std::string& path) noexcept
    : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (file_ && fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode)) size_ = status.st_size;
}

bool InputFile::fetch(const void* self, uint64_t offset, std::span<std::byte> into) {
  const int file = static_cast<const InputFile*>(self)->file_.get();
  return pread(file, into.data(), into.size(), static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(into.size());
}

}  // namespace nmtx::aix
