// Ids of the tracker's values.
#pragma once

#include <cstdint>

namespace nmtx {
inline namespace model {

// These two are never used again, and 0 is none.
using AccountId = uint64_t;
using SiteId = uint64_t;

// These two are places in one table of stacks.
using FrameId = uint32_t;
using StackId = uint32_t;  // 0 is the empty stack

enum class SiteKind : uint8_t { Malloc, Mapping, ThreadStack };

enum class PeakKind : uint8_t {
  Malloc,  // requested bytes of live blocks
  Native,  // those, plus the accessible anonymous mappings of libraries other than the VM
};

}  // namespace model
}  // namespace nmtx
