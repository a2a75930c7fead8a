#pragma once

#include <span>

#include "src/commands/command.h"

namespace nmtx::commands {

// Every command, in the order of the help.
std::span<const Command> command_table();

}  // namespace nmtx::commands
