// What the last word of a command line could become. The scripts in packaging/completion call it.
#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli {

LocalCommand complete_command();

}  // namespace nmtx::cli
