#include "src/commands/help.h"

#include "platform/ascii.h"
#include "src/formats/text.h"

namespace nmtx::commands {
namespace {

using formats::append;

std::string value_form(const Option& option) {
  switch (option.type) {
    case ValueType::Choice:
      return ascii::join(option.choices, "|");
    case ValueType::Size:
      return "SIZE";
    case ValueType::Duration:
      return "DURATION";
    case ValueType::Percent:
      return "PERCENT";
    case ValueType::Count:
      return "N";
    case ValueType::Text:
      break;
  }
  return option.key == "file" ? "PATH" : "TEXT";
}

void append_entry(std::string& text, std::string_view term, std::string_view meaning) {
  append(text, "  {}\n{}", term, formats::wrap(meaning, 6));
}

}  // namespace

std::string term_of(const Option& option) { return fmt::format("{}={}", option.key, value_form(option)); }

std::string term_of(const Flag& flag) {
  return flag.value_form.empty() ? fmt::format("-XX:+{}", flag.name)
                                 : fmt::format("-XX:{}={}", flag.name, flag.value_form);
}

std::string meaning_of(const Flag& flag) {
  std::string meaning(flag.help);
  if (!flag.default_value.empty()) append(meaning, " Default: {}.", flag.default_value);
  return meaning;
}

std::string command_list(std::span<const Command> table) {
  std::string text;
  for (const Command& command : table) append(text, "  {:<14}{}\n", command.name, command.summary);
  return text;
}

std::string command_help(const Command& command, std::string_view usage) {
  std::string text = fmt::format("Usage: {}{}\n\n{}", usage.empty() ? command.name : usage,
                                 command.options.empty() ? "" : " [OPTION...]", formats::wrap(command.help));
  if (!command.options.empty()) text += "\nOptions:\n";
  for (const Option& option : command.options) append_entry(text, term_of(option), option.help);
  return text;
}

std::string flag_help() {
  std::string text = "Flags:\n";
  for (const Flag& flag : flag_table()) append_entry(text, term_of(flag), meaning_of(flag));
  return text;
}

}  // namespace nmtx::commands
