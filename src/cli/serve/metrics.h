// The figures of many processes in Prometheus's text format.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>

#include "src/cli/serve/survey.h"

namespace nmtx::cli::serve {

// A label takes at most twice this many values for one process, besides "(other)". The second half is kept
// for names that hold kLargeBytes, so that small ones cannot crowd out a leak that starts late.
inline constexpr size_t kFreelyGivenNames = 32;
inline constexpr int64_t kLargeBytes = int64_t{8} << 20;

// Remembers which names have series of their own, so that the set stays bounded over time too.
class Metrics {
 public:
  std::string text(std::span<const Reading> readings);

  struct Names {
    int64_t started_unix_ms = 0;
    std::map<std::string_view, std::set<std::string>> by_label;
  };

 private:
  std::map<int64_t, Names> names_;  // by pid
};

}  // namespace nmtx::cli::serve
