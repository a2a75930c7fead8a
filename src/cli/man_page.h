// nmtx(1), written in roff from the tables of commands and flags.
#pragma once

#include <string>

#include "src/cli/local_command.h"

namespace nmtx::cli {

std::string man_page(const CommandTable& table);

}  // namespace nmtx::cli
