// The tracker's own memory and health.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmtx {
inline namespace model {

struct Degradation {
  std::string feature;
  std::string reason;
};

// A JVM is tracked without the tracker's Java side, so its heap looks like any other mapping.
inline constexpr const char* kJavaSideFeature = "the Java side";
inline constexpr const char* kJavaSideReason =
    "it has not started, so there are no Java frames, and the Java heap can pass for a native leak; "
    "`nmtx PID attach` starts it";

struct EventCount {
  std::string_view key;  // for JSON
  std::string_view description;
  uint64_t count = 0;
};

// The keys of the events that leave a sample without its stack.
inline constexpr std::string_view kLostStacks = "lost_stacks";
inline constexpr std::string_view kSiteOverflows = "site_overflows";

struct Statistics {
  struct Table {
    std::string_view name;
    uint64_t entries = 0;
    uint64_t limit = 0;  // 0: only the tracker's heap bounds it
    uint64_t bytes = 0;
  };
  struct FunctionName {
    std::string pattern;
    bool matched = false;
  };

  uint64_t own_bytes = 0;  // the tracker's heap and tables, as far as they are in use
  std::vector<Table> tables;
  std::vector<EventCount> events;
  std::vector<Degradation> degraded;
  std::vector<FunctionName> alloc_functions;
  std::vector<FunctionName> ignore_functions;
};

}  // namespace model
}  // namespace nmtx
