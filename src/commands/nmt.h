// The commands that jcmd's VM.native_memory has too.
#pragma once

#include "src/commands/command.h"

namespace nmtx::commands {

Command summary_command();
Command detail_command();
Command baseline_command();
Command summary_diff_command();
Command detail_diff_command();
Command statistics_command();
Command shutdown_command();

}  // namespace nmtx::commands
