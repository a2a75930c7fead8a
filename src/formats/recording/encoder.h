// Turns a growing History into the bytes of one file, a little at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "src/model/history.h"

namespace nmtx::formats::recording {

struct Payload;
struct State;

// Numbers the strings of one file, from 1.
class StringTable {
 public:
  // `text` must be pooled.
  uint32_t id_of(std::string_view text);
  uint32_t id_of(const std::string& text);

  // The strings that were numbered since the last call.
  std::vector<std::string_view> take_new() { return std::exchange(new_, {}); }

 private:
  std::unordered_map<std::string_view, uint32_t> ids_;
  std::deque<std::string> copies_;
  std::vector<std::string_view> new_;
};

class Encoder {
 public:
  // With `smallest_site_bytes` above 0, a site and its stack are left out until it holds that much.
  explicit Encoder(int64_t smallest_site_bytes = 0) : smallest_site_bytes_(smallest_site_bytes) {}

  // What the history has gained since the last call; the first call starts with the file's header. After an
  // exception the encoder is of no more use.
  std::string catch_up(const History& history);

  // False once the history's stacks have been renumbered.
  bool can_catch_up(const History& history) const {
    return history.latest().stacks->generation == generation_;
  }

 private:
  // The file's id for each of the process's, or 0 for one that it does not hold yet.
  struct IdMap {
    uint32_t find(uint32_t id) const { return id < ids.size() ? ids[id] : 0; }
    uint32_t add(uint32_t id);

    std::vector<uint32_t> ids;
    uint32_t last = 0;
  };

  void add_moment(const Moment& moment, Payload& payload);
  void add_landmarks(const History& history, Payload& payload);
  void add_renamed_frames(const Stacks& stacks, Payload& payload);
  void add_stacks(const Stacks& stacks, State& state, Payload& payload);
  StackId add_stack(const Stacks& stacks, StackId stack, Payload& payload);
  FrameId add_frame(const Stacks& stacks, FrameId id, Payload& payload);

  int64_t smallest_site_bytes_;

  // What the file holds so far.
  StringTable strings_;
  IdMap modules_;
  IdMap frames_;
  IdMap nodes_;
  std::unordered_set<SiteId> large_sites_;
  std::vector<FrameId> unnamed_frames_;
  uint32_t generation_ = 0;
  uint64_t serial_ = 0;
  std::string_view command_;
  std::shared_ptr<const Ledger> ledger_;
  std::array<std::shared_ptr<const Snapshot>, kLandmarks.size()> landmarks_;
  std::shared_ptr<const Statistics> statistics_;
};

}  // namespace nmtx::formats::recording
