#include "src/formats/columns.h"

#include <algorithm>

#include "src/formats/text.h"

namespace nmtx::formats {

std::string columns(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.empty() ? 0 : rows[0].size() - 1);
  for (const auto& row : rows) {
    for (size_t i = 0; i < widths.size(); i++) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < widths.size(); i++) append(text, "  {:>{}}", row[i], widths[i]);
    append(text, "  {}\n", row.back());
  }
  return text;
}

}  // namespace nmtx::formats
