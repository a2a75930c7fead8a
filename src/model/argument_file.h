// The java launcher's @files.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nmtx {
inline namespace model {

std::vector<std::string> words_in_argument_file(std::string_view text);

}  // namespace model
}  // namespace nmtx
