// Names as HTML text.
#pragma once

#include <string>
#include <string_view>

#include "src/formats/text.h"

namespace nmtx::cli::html {

// Safe between tags and inside a double-quoted attribute.
inline std::string escaped(std::string_view name) {
  std::string text;
  for (const char letter : formats::printable(name)) {
    if (std::string_view("<>&\"").find(letter) == std::string_view::npos) {
      text += letter;
    } else {
      formats::append(text, "&#{};", int{letter});
    }
  }
  return text;
}

}  // namespace nmtx::cli::html
