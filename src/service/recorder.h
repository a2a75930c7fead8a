// Keeps a file up to date with a History, and under a size.
#pragma once

#include <cstdint>
#include <string>

#include "src/formats/recording/encoder.h"
#include "src/model/history.h"
#include "src/service/recording_file.h"

namespace nmtx::service {

class Recorder {
 public:
  Recorder(std::string path, uint64_t max_size) : file_(std::move(path)), max_size_(max_size) {}

  // Appends what is new, and compacts the file when it is due. Throws std::runtime_error if it cannot go on.
  // After any exception the file is still sound, and a later call starts it afresh.
  void write(const History& history);

  void discard() const { file_.remove(); }

 private:
  void rewrite(History history);

  RecordingFile file_;
  uint64_t max_size_;
  uint64_t compact_at_ = 0;
  formats::recording::Encoder encoder_;
};

}  // namespace nmtx::service
