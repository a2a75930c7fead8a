// The calling thread's stack inside a hook: native frames, then the Java frames that called them.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>

#include "platform/modules.h"
#include "platform/stack_cursor.h"
#include "src/track/attribution.h"
#include "src/track/host_runtime.h"
#include "src/track/ids.h"
#include "src/track/run.h"

namespace nmtx::track {

// It may throw bad_alloc, when the stack is too deep for its own room.
class CallStack {
 public:
  // `bytes` is the size of what is being allocated.
  CallStack(const Run& run, const StackStart& start, uint64_t bytes = 0);

  // True if the top Java frame, once allocator methods are stripped, is an ignored method.
  bool is_ignored() const { return ignored_; }

  // Stores at most NMTStackDepth frames.
  StackId intern() const;

 private:
  // Enough for a server's stacks, in under 4 KiB. Deeper ones go on the heap.
  static constexpr size_t kNativeRoom = 80;
  static constexpr size_t kJavaRoom = 192;

  platform::StackCursor take_native_frames(const StackStart& start);
  void take_java_frames(HostRuntime& runtime, const Run& run, const platform::StackCursor& generated,
                        uint64_t bytes);
  void apply_java_rules(const HostRuntime& runtime);
  StackId intern_frames() const;

  boost::container::small_vector<uintptr_t, kNativeRoom> native_;
  boost::container::small_vector<JavaFrame, kJavaRoom> java_;
  uint64_t java_hash_ = 0;      // of the frames as they were taken
  const char* note_ = nullptr;  // says why the stack ends where it does
  uint32_t depth_;
  bool ignored_ = false;
};

// Drops what is cached by address. If a module was unloaded, saves the names of its frames first.
void forget_stack_addresses(const platform::Module* unloaded) noexcept;

}  // namespace nmtx::track
