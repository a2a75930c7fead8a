// nmtx help [COMMAND|flags]
#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli {

LocalCommand help_command();

}  // namespace nmtx::cli
