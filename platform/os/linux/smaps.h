// The parser behind for_each_mapping.
#pragma once

#include <functional>
#include <string>

#include "platform/memory_map.h"

namespace nmtx::platform {

// Reads `folder`/smaps or, if that cannot be opened, `folder`/maps, which has no sizes. The rest is as for
// for_each_mapping.
std::string read_memory_map(const std::string& folder, const std::function<bool(const Mapping&)>& visit);

}  // namespace nmtx::platform
