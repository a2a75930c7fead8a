#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli {

LocalCommand selftest_command();

}  // namespace nmtx::cli
