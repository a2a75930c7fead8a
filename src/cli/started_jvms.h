// The JVMs that a script or a wrapper has started. Its pid is the one that `$!` and a service manager give.
#pragma once

#include <cstdint>

namespace nmtx::cli {

// The process that a question to `pid` is meant for: a shell's one JVM, or else `pid` itself. It says on
// standard error which JVMs lie below. Throws, naming them, if `pid` has no answer of its own, and as
// reachable_process does.
int64_t process_meant_by(int64_t pid);

}  // namespace nmtx::cli
