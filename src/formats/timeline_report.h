// The `timeline` command's chart and its JSON.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/formats/text.h"
#include "src/model/history.h"

namespace nmtx::formats {

struct TimelineSelection {
  int64_t from_ms = 0;
  int64_t to_ms = INT64_MAX;
  bool chart_rss = true;  // else malloc
  std::optional<Scale> scale;
};

std::string timeline_text(const History& history, const TimelineSelection& selection);
std::string timeline_json(const History& history, const TimelineSelection& selection);

}  // namespace nmtx::formats
