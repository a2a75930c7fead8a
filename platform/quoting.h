// Words in a line, with quotes around those that hold blanks.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "platform/ascii.h"

namespace nmtx::ascii {

struct QuotedWords {
  std::vector<std::string> words;
  bool ends_inside_quotes = false;
};

// Splits at blanks, except inside single or double quotes. Inside double quotes, \" and \\ are escapes.
inline QuotedWords split_quoted(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < line.size(); i++) {
    const char letter = line[i];
    if (quote == 0 && kBlanks.find(letter) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (quote != 0 && letter == quote) {
      quote = 0;
    } else if (quote == '"' && (line.substr(i, 2) == R"(\")" || line.substr(i, 2) == R"(\\)")) {
      words.back() += line[++i];
    } else {
      words.back() += letter;
    }
  }
  return {std::move(words), quote != 0};
}

// The form of `word` that split_quoted reads back.
inline std::string quote_word(std::string_view word) {
  if (!word.empty() && word.find_first_of(" \t\r\n\"'") == std::string_view::npos) return std::string(word);
  std::string quoted = "\"";
  for (const char letter : word) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

}  // namespace nmtx::ascii
