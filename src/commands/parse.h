// Words into a Request.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "src/commands/command.h"

namespace nmtx::commands {

// In any case. Throws UsageError, with the nearest name.
const Command& find_command(std::string_view name, std::span<const Command> table);

// "VM.native_memory", which may precede a command.
bool is_jcmd_name(std::string_view word);

// Checks `words` against `table`. Every command also takes `file=`, which whoever runs it sees to. Throws
// UsageError.
Request parse_request(std::span<const std::string> words, std::span<const Command> table);

}  // namespace nmtx::commands
