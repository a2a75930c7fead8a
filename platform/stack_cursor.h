#pragma once

#include <cstdint>

namespace nmtx::platform {

// One frame, as it stands during the call that it is making.
struct StackCursor {
  uintptr_t pc = 0;  // the return address
  uintptr_t sp = 0;
  uintptr_t fp = 0;
};

enum class Step : uint8_t {
  Moved,    // the cursor is now at the caller
  End,      // the outermost frame, or generated code, which belongs to no module
  Unknown,  // this walker cannot follow the frame
};

}  // namespace nmtx::platform
