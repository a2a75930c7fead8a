#include "platform/existing_threads.h"

namespace nmtx::platform {

// Not written for AIX: the stacks of older threads stay unexplained there.
std::vector<ExistingThread> existing_threads() { return {}; }

bool thread_exists(uint64_t /*id*/) noexcept { return true; }

}  // namespace nmtx::platform
