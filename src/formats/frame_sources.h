// Where in the source each frame is, and which functions were inlined there.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "src/model/stacks.h"

namespace nmtx::formats {

struct SourceLine {
  std::string function;
  std::string file;  // empty if unknown
  uint32_t line = 0;

  // "file.cpp:12", without the file's folders; or empty.
  std::string place() const;
};

// What debug information says of the call that returns to an address: the inlined functions, innermost first,
// and then the function that holds them. Empty if it says nothing.
using DebugLookup = std::function<std::vector<SourceLine>(const Module&, uint64_t return_address)>;

class FrameSources {
 public:
  FrameSources(const Stacks& stacks, DebugLookup lookup);

  // Innermost first, and never empty. The last is the frame's own function.
  const std::vector<SourceLine>& of(FrameId id);

 private:
  const Stacks& stacks_;
  DebugLookup lookup_;
  std::unordered_map<FrameId, std::vector<SourceLine>> known_;
};

}  // namespace nmtx::formats
