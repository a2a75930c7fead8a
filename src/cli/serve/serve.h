// `nmtx serve`: metrics, profiles and reports of tracked processes over HTTP.
#pragma once

#include "src/cli/local_command.h"

namespace nmtx::cli::serve {

LocalCommand command();

}  // namespace nmtx::cli::serve
