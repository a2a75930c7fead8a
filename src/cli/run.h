// nmtx run [FLAG...] -- COMMAND [ARGUMENT...]
#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli {

LocalCommand run_command();

}  // namespace nmtx::cli
