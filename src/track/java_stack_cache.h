// Saves asking the VM for Java frames that are provably the ones it gave a moment ago.
//
// The VM finds them by following return addresses, frame pointers and pointers to methods and bytecodes, all
// of which it reads from the thread's stack. So they are the same if the walk starts at the same frame, and
// no word above it has changed from or to something that could be such an address. What remains is that code
// or a class is unloaded and another takes its very place, which the short life of an entry rules out.
#pragma once

#include "platform/base/hash.h"
#include "platform/stack_cursor.h"
#include "src/track/host_runtime.h"

namespace nmtx::track {

// Each word is mixed on its own, so that the multiplications overlap.
constexpr uint64_t extend_stack_hash(uint64_t hash, uint64_t word) {
  return hash * 5 + base::mix(base::mix(0, word), 0);
}

struct HashedJavaStack : JavaStack {
  uint64_t hash = 0;  // of the frames
};

// As HostRuntime::capture. `generated` is the innermost frame of generated code, or all zeros if it is
// unknown.
HashedJavaStack take_java_stack(HostRuntime& runtime, const platform::StackCursor& generated,
                                JavaFrames& frames, uint64_t bytes) noexcept;

}  // namespace nmtx::track
