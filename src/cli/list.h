// `nmtx` alone: the processes that can be asked.
#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli {

LocalCommand list_command();

}  // namespace nmtx::cli
