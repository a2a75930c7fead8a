#include "src/service/recording_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "platform/ascii.h"
#include "platform/files.h"
#include "platform/process.h"
#include "src/commands/flags.h"
#include "src/commands/recording_input.h"
#include "src/formats/utc.h"

namespace nmtx::service {
namespace {

using platform::Descriptor;

[[noreturn]] void fail(std::string_view doing, const std::string& path, int error = errno) {
  throw std::system_error(error, std::generic_category(), fmt::format("cannot {} {}", doing, path));
}

bool same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

// A low number may be a standard stream that the host has closed, or one that a shell script is about to
// take.
Descriptor out_of_the_hosts_way(Descriptor file) {
  constexpr int kLowestNumber = 100;
  for (const int lowest : {kLowestNumber, STDERR_FILENO + 1}) {
    if (file.get() >= lowest) break;
    if (Descriptor moved{fcntl(file.get(), F_DUPFD_CLOEXEC, lowest)}) return moved;
  }
  return file;
}

size_t name_start(const std::string& path) { return path.rfind('/') + 1; }

// "app.nmtx" gives "app-SUFFIX.nmtx".
std::string with_suffix(std::string path, std::string_view suffix) {
  const size_t dot = path.rfind('.');
  const bool has_extension = dot != std::string::npos && dot > name_start(path);
  return path.insert(has_extension ? dot : path.size(), fmt::format("-{}", suffix));
}

std::string draft_of(const std::string& path, std::string_view mark = "") {
  return fmt::format("{}.{}{}.tmp", path.substr(0, name_start(path)), path.substr(name_start(path)), mark);
}

void rename_aside(const std::string& path, const struct stat& file) {
  std::string stamp = formats::utc_text(int64_t{file.st_mtime} * 1000);
  std::erase_if(stamp, [](char letter) { return letter == '-' || letter == ':'; });
  std::string aside = with_suffix(path, stamp);
  for (int copy = 2; access(aside.c_str(), F_OK) == 0; copy++) {
    aside = with_suffix(path, fmt::format("{}-{}", stamp, copy));
  }
  if (rename(path.c_str(), aside.c_str()) != 0 && errno != ENOENT) fail("set aside", path);
}

std::optional<int64_t> number_in_variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? ascii::to_integer<int64_t>(value) : std::nullopt;
}

// `nmtx run` may start a script, which becomes the program by exec or starts it. The path is the program's.
bool is_of_launch_script(commands::RecordingInput& file) try {
  const std::optional<int64_t> pid = number_in_variable(commands::kRunPidVariable);
  const std::optional<int64_t> launched_ms = number_in_variable(commands::kRunTimeVariable);
  if (!pid || !launched_ms || (*pid != getpid() && platform::process_runs_jvm(*pid))) return false;
  const formats::recording::RunId run = file.run();
  return run.pid == *pid && run.started_unix_ms >= *launched_ms && (*pid == getpid() || file.writer() == pid);
} catch (const formats::recording::Unreadable&) {
  return false;
}

void require_regular(const std::string& path, const struct stat& file) {
  if (S_ISDIR(file.st_mode))
    throw std::runtime_error(path + " is a folder; NMTRecordFile must name a file in it");
  if (!S_ISREG(file.st_mode)) throw std::runtime_error(path + " is not a regular file");
}

// False if a live process holds it.
bool vacate(const std::string& path, bool first_claim) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return true;
    fail("read", path);
  }
  require_regular(path, status);
  commands::RecordingInput file(path);
  const bool replaceable = status.st_size == 0 || (first_claim && is_of_launch_script(file));
  if (replaceable) {
    unlink(path.c_str());
  } else if (file.writer()) {
    return false;
  } else if (file.is_recording()) {
    rename_aside(path, status);
  } else {
    throw std::runtime_error(path + " exists and is not a recording, so it is left as it is");
  }
  return true;
}

}  // namespace

std::string recording_path(std::string_view pattern) {
  std::string path(pattern);
  for (size_t at = 0; (at = path.find("%p", at)) != std::string::npos;)
    path.replace(at, 2, std::to_string(getpid()));
  std::array<char, PATH_MAX> buffer{};
  if (realpath(path.c_str(), buffer.data()) != nullptr) return buffer.data();
  if (path.starts_with('/') || getcwd(buffer.data(), buffer.size()) == nullptr) return path;
  return fmt::format("{}/{}", buffer.data(), path);
}

bool RecordingFile::holds_path() const {
  struct stat named {};
  if (size_ == 0) return false;
  if (stat(path_.c_str(), &named) == 0) return same_file(named, identity_);
  if (errno != ENOENT) fail("read", path_);
  return false;
}

std::optional<uint64_t> RecordingFile::size_if_still_open() {
  struct stat opened {};
  if (fstat(file_.get(), &opened) == 0 && same_file(opened, identity_)) return opened.st_size;
  // The number may now be one of the host's own files: neither write it nor close it.
  file_.release();
  return std::nullopt;
}

bool RecordingFile::can_append() { return size_if_still_open() == size_ && holds_path(); }

void RecordingFile::close() {
  if (size_if_still_open()) file_ = {};
}

void RecordingFile::remove() const {
  if (holds_path()) unlink(path_.c_str());
}

void RecordingFile::append(std::string_view bytes) {
  // Anew each time: the lock goes whenever the host closes a descriptor of its own for this file.
  commands::mark_as_live(file_);
  if (!platform::write_all(file_.get(), bytes)) {
    const int error = errno;
    [[maybe_unused]] const int left_unfinished = ftruncate(file_.get(), static_cast<off_t>(size_));
    fail("write", path_, error);
  }
  size_ += bytes.size();
}

void RecordingFile::replace(std::string_view bytes) {
  // Until the path is ours, another run may be after it too, and may have the same pid.
  const bool ours = holds_path();
  if (struct stat other{}; !ours && stat(path_.c_str(), &other) == 0) require_regular(path_, other);
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  const std::string draft = draft_of(path_, ours ? "" : fmt::format(".{}-{}", getpid(), now));
  if (ours) unlink(draft.c_str());
  Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file) fail("write", path_);
  file = out_of_the_hosts_way(std::move(file));
  struct stat identity {};
  try {
    commands::mark_as_live(file);
    if (fstat(file.get(), &identity) != 0 || !platform::write_all(file.get(), bytes)) fail("write", path_);
    if (!ours) {
      claim_path(draft);
    } else if (rename(draft.c_str(), path_.c_str()) != 0) {
      fail("replace", path_);
    }
  } catch (const std::exception&) {
    unlink(draft.c_str());
    throw;
  }
  close();
  identity_ = identity;
  file_ = std::move(file);
  size_ = bytes.size();
}

void RecordingFile::claim_path(const std::string& draft) {
  // A later claim may find this process's own file, from before a `shutdown`.
  static constinit std::atomic<bool> claimed_before = false;
  const bool first_claim = !claimed_before.exchange(true);
  for (int attempt = 0; attempt < 16; attempt++) {
    // A run that has lost its path leaves it to whoever has it now.
    const bool taken = size_ > 0 ? access(path_.c_str(), F_OK) == 0 : !vacate(path_, first_claim);
    if (taken) {
      path_ = with_suffix(path_, std::to_string(getpid()));
      continue;
    }
    // Unlike rename, link cannot overwrite a run that came first. Not every file system has it.
    if (link(draft.c_str(), path_.c_str()) != 0) {
      if (errno == EEXIST) continue;
      if (rename(draft.c_str(), path_.c_str()) != 0) fail("write", path_);
    }
    unlink(draft.c_str());
    unlink(draft_of(path_).c_str());  // of a run that was killed while it compacted
    return;
  }
  fail("write", path_, EEXIST);
}

}  // namespace nmtx::service
