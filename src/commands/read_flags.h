#pragma once

#include <span>
#include <string>
#include <string_view>

#include "src/commands/flags.h"

namespace nmtx::commands {

// Reads the three sources, weakest first: the JVM's arguments, NMTX_OPTIONS and the option string. Throws
// UsageError.
Flags read_flags(std::span<const std::string> jvm_arguments, std::string_view options);

}  // namespace nmtx::commands
