// The value of -XX:MallocLimit.
#pragma once

#include <string_view>
#include <vector>

#include "src/model/settings.h"

namespace nmtx::commands {

// SIZE[:MODE] or NAME:SIZE[:MODE], with commas between them. Throws UsageError.
std::vector<MallocLimit> parse_malloc_limits(std::string_view flag, std::string_view value);

}  // namespace nmtx::commands
