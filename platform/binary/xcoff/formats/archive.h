// AIX's "big" archives, in which its shared libraries come.
#pragma once

#include <string_view>
#include <vector>

#include "platform/cpu/powerpc/bytes.h"

namespace nmtx::aix {

// The contents of each member called `name`: a 32-bit and a 64-bit one may share it.
std::vector<powerpc::Bytes> archive_members(powerpc::Bytes archive, std::string_view name);

}  // namespace nmtx::aix
