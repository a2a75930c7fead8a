// `nmtx PID attach`: starts the tracker in a running JVM.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "src/commands/command.h"

namespace nmtx::cli {

// Throws UsageError for a bad flag, and std::runtime_error, with advice, for each refusal.
commands::Reply attach(int64_t pid, std::span<const std::string> flags);

}  // namespace nmtx::cli
