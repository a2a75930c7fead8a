// A table as lines of text.
#pragma once

#include <string>
#include <vector>

namespace nmtx::formats {

// Each row has the same number of cells. They are aligned to the right, except the last, which is left free
// for a name of any width.
std::string columns(const std::vector<std::vector<std::string>>& rows);

}  // namespace nmtx::formats
