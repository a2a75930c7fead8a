#include "src/model/argument_file.h"

#include <algorithm>
#include <utility>

namespace nmtx {
inline namespace model {
namespace {

constexpr std::string_view kWordEnds = " \t\f\r\n";
constexpr std::string_view kLineEnds = "\r\n";

bool is_among(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

void skip_to(std::string_view& text, size_t place) { text.remove_prefix(std::min(place, text.size())); }

// `text` starts after the opening quote. The end of a line closes it too, unless a backslash joins the next.
std::string take_quoted(std::string_view& text, char quote) {
  std::string part;
  while (!text.empty() && !is_among(kLineEnds, text[0])) {
    const char letter = text[0];
    text.remove_prefix(1);
    if (letter == quote) break;
    if (letter != '\\' || text.empty()) {
      part += letter;
    } else if (is_among(kLineEnds, text[0])) {
      skip_to(text, text.find_first_not_of(kWordEnds));
    } else {
      const size_t escape = std::string_view("nrtf").find(text[0]);
      part += escape == std::string_view::npos ? text[0] : "\n\r\t\f"[escape];
      text.remove_prefix(1);
    }
  }
  return part;
}

}  // namespace

std::vector<std::string> words_in_argument_file(std::string_view text) {
  std::vector<std::string> words;
  std::string word;
  for (skip_to(text, text.find_first_not_of(kWordEnds)); !text.empty();
       skip_to(text, text.find_first_not_of(kWordEnds))) {
    size_t quoted_size = word.size();
    while (!text.empty() && !is_among(kWordEnds, text[0]) && text[0] != '#') {
      const char letter = text[0];
      text.remove_prefix(1);
      if (letter == '"' || letter == '\'') {
        word += take_quoted(text, letter);
        quoted_size = word.size();
      } else {
        word += letter;
      }
    }
    // A comment that touches a word takes it away, back to its last quote. The next word joins what is left.
    if (text.starts_with('#')) {
      word.resize(quoted_size);
      skip_to(text, text.find_first_of(kLineEnds));
    } else {
      words.push_back(std::exchange(word, {}));
    }
  }
  return words;
}

}  // namespace model
}  // namespace nmtx
