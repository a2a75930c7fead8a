#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli {

// Those that the nmtx program carries out itself and those that it passes on, in the order of the help.
const CommandTable& all_commands();

}  // namespace nmtx::cli
