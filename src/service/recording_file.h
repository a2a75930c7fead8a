// The file of a run that is being recorded. Whenever the process is killed, the path holds a whole recording,
// or one whose last record is unfinished.
#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "platform/descriptor.h"

namespace nmtx::service {

// Makes the flag's value absolute, since the host may change its folder, and puts the pid for "%p".
std::string recording_path(std::string_view pattern);

// Failures throw std::runtime_error, with a message that names the path.
class RecordingFile {
 public:
  explicit RecordingFile(std::string path) : path_(std::move(path)) {}
  ~RecordingFile() { close(); }

  // False at first, and if the file was deleted or moved, or the host has closed our descriptor.
  bool can_append();
  void append(std::string_view bytes);

  // Makes `bytes` the whole file. An earlier run's file is renamed aside; a live run's keeps its name, and
  // this one's gains the pid.
  void replace(std::string_view bytes);

  // Ends the claim that a live run has on it.
  void close();

  void remove() const;

  uint64_t size() const { return size_; }

 private:
  std::optional<uint64_t> size_if_still_open();
  bool holds_path() const;
  void claim_path(const std::string& draft);

  std::string path_;
  platform::Descriptor file_;
  struct stat identity_ {};
  uint64_t size_ = 0;
};

}  // namespace nmtx::service
