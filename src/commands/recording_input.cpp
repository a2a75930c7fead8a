#include "src/commands/recording_input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "src/formats/recording/framing.h"
#include "src/formats/text.h"

namespace nmtx::commands {
namespace {

namespace recording = formats::recording;

constexpr uint64_t kLargestFile = uint64_t{2} << 30;

// A record lock, unlike flock, is not handed down to a forked child, and a reader can test it without taking
// it.
struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

}  // namespace

void mark_as_live(const platform::Descriptor& file) {
  struct flock lock = whole_file_lock();
  fcntl(file.get(), F_SETLK, &lock);
}

RecordingInput::RecordingInput(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)) {
  if (!file_) fail();
}

bool RecordingInput::is_recording() { return recording::has_magic(first(recording::kHeaderSize)); }

recording::RunId RecordingInput::run() {
  recording::check_header(first(recording::kHeaderSize));
  const std::string_view start =
      first(recording::kHeaderSize + sizeof(uint32_t)).substr(recording::kHeaderSize);
  return recording::identify(first(recording::kHeaderSize + recording::first_record(start).size));
}

std::string_view RecordingInput::whole() {
  recording::check_header(first(recording::kHeaderSize));
  struct stat status {};
  const bool known_to_be_large =
      fstat(file_.get(), &status) == 0 && static_cast<uint64_t>(status.st_size) > kLargestFile;
  if (known_to_be_large || first(UINT64_MAX).size() > kLargestFile) {
    throw recording::Unreadable("is over 2 GiB, which no recording is");
  }
  return bytes_;
}

std::optional<int64_t> RecordingInput::writer() const {
  struct flock lock = whole_file_lock();
  if (fcntl(file_.get(), F_GETLK, &lock) != 0 || lock.l_type != F_WRLCK) return std::nullopt;
  return lock.l_pid;
}

std::string_view RecordingInput::first(uint64_t count) {
  while (bytes_.size() < std::min(count, kLargestFile + 1)) {
    const size_t known = bytes_.size();
    bytes_.resize(known + std::min<uint64_t>(count - known, 1 << 20));
    const ssize_t got = read(file_.get(), &bytes_[known], bytes_.size() - known);
    if (got < 0 && errno != EINTR) fail();
    bytes_.resize(known + std::max<ssize_t>(got, 0));
    if (got == 0) break;
  }
  return bytes_;
}

void RecordingInput::fail() const {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot read " + formats::printable(path_));
}

}  // namespace nmtx::commands
