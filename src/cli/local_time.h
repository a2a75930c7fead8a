// Many logs write local time with no zone. This program adds its own, since the tracker reads none.
#pragma once

#include "src/commands/request.h"

namespace nmtx::cli {

// Rewrites such a time in since= or until=, and says so on standard error.
void add_local_zone(commands::Request& request);

}  // namespace nmtx::cli
