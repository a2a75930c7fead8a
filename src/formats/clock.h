// A timeline's clock, as reports label it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "src/formats/text.h"
#include "src/model/history.h"

namespace nmtx::formats {

// As NMTTimeUnit spells it.
inline std::string_view unit_name(Clock clock) { return clock == Clock::Bytes ? "B" : "ms"; }

inline std::string_view clock_title(Clock clock) {
  return clock == Clock::Bytes ? "bytes allocated plus freed" : "time since tracking started";
}

inline std::string time_text(Clock clock, int64_t time) {
  return clock == Clock::Bytes ? human_size(time) : human_duration(time);
}

inline int64_t time_of(const Snapshot& snapshot, Clock clock) {
  return clock == Clock::Bytes ? snapshot.time_bytes : snapshot.time_ms;
}

}  // namespace nmtx::formats
