// `nmtx TARGET top`: a live view in the terminal.
#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli::top {

LocalCommand command();

}  // namespace nmtx::cli::top
