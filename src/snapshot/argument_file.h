// The java launcher's @files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nmtx::snapshot {

std::vector<std::string> words_in_argument_file(std::string_view text);

}  // namespace nmtx::snapshot
