// Books the host's threads: their stacks, and the code that started them.
#pragma once

#include <cstdint>
#include <optional>

#include "platform/stack_cursor.h"
#include "src/track/ids.h"
#include "src/track/inventory.h"

namespace nmtx::track {

struct ThreadOrigin {
  AccountId account = 0;
  SiteId site = 0;
};

// In the thread that starts another. Nothing if its calls are not being counted.
std::optional<ThreadOrigin> describe_thread_start(const platform::StackCursor& cursor,
                                                  uintptr_t caller_pc) noexcept;

// In the new thread.
void book_current_thread(ThreadOrigin origin) noexcept;

// Arranges for the calling thread's tallies and record to be given up when it ends.
bool watch_thread_exit() noexcept;

// The threads of an earlier run stay known, but lose the stack that started them.
void carry_threads_over() noexcept;

// Where threads had their stacks, by rising address. A stack stays mapped until its thread is joined, and the
// C library keeps a few for reuse, but nothing tells when one goes.
std::vector<ThreadRecord> ended_threads();

}  // namespace nmtx::track
