#include "src/cli/complete.h"

#include <algorithm>

#include "platform/ascii.h"
#include "src/cli/processes.h"
#include "src/commands/flags.h"
#include "src/commands/parse.h"

namespace nmtx::cli {
namespace {

using Words = std::vector<std::string>;

Words names_of(const CommandTable& table, Aim aim) {
  Words names;
  for (const commands::Command& command : commands_aimed_at(table, aim)) names.emplace_back(command.name);
  return names;
}

Words first_words(const CommandTable& table) {
  Words words = names_of(table, Aim::Nothing);
  for (const ListedProcess& process : list_processes()) {
    words.push_back(std::to_string(process.pid));
    // A name comes from another process, and bash would put it on the line unquoted.
    const bool is_plain =
        ascii::lower(process.name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/") ==
        std::string::npos;
    if (is_plain && !process.name.empty()) words.push_back(process.name);
  }
  return words;
}

Words help_topics(const CommandTable& table) {
  Words topics = {"flags", "man"};
  for (const LocalCommand& command : table) topics.emplace_back(command.about.name);
  return topics;
}

// The choices are offered once `typed` has reached the equals sign.
void add_setting(Words& words, std::string_view key, const std::vector<std::string_view>& choices,
                 std::string_view typed) {
  const std::string start = std::string(key) + "=";
  if (typed.find('=') == std::string_view::npos) return words.push_back(start);
  for (const std::string_view choice : choices) words.push_back(start + std::string(choice));
}

Words flags(std::string_view typed) {
  Words words;
  for (const auto& [name, form, default_value, help, set] : commands::flag_table()) {
    if (form.empty()) {
      words.push_back("-XX:+" + std::string(name));
    } else {
      const bool has_choices = form.find('|') != std::string_view::npos;
      add_setting(words, "-XX:" + std::string(name), ascii::split(has_choices ? form : "", "|"), typed);
    }
  }
  return words;
}

Words arguments_of(const CommandTable& table, const LocalCommand& command,
                   std::span<const std::string> earlier, std::string_view typed) {
  if (command.about.name == "help") return help_topics(table);
  if (command.operands.starts_with("[FLAG")) {
    const auto is_flag = [](const std::string& word) { return word.starts_with("-XX:"); };
    return std::ranges::all_of(earlier, is_flag) ? flags(typed) : Words();
  }
  Words words;
  for (const commands::Option& option : command.about.options)
    add_setting(words, option.key, option.choices, typed);
  return words;
}

Words candidates(const CommandTable& table, Words earlier, std::string_view typed) {
  std::erase_if(earlier, commands::is_jcmd_name);
  if (earlier.empty()) return first_words(table);
  const LocalCommand* first = command_named(table, earlier[0]);
  const size_t at = first != nullptr && first->aim == Aim::Nothing ? 0 : 1;
  if (earlier.size() == at) return names_of(table, Aim::Target);
  const LocalCommand* command = command_named(table, earlier[at]);
  return command != nullptr ? arguments_of(table, *command, std::span(earlier).subspan(at + 1), typed)
                            : Words();
}

commands::Reply run_complete(const Call& call) {
  if (call.words.size() < 2 || call.words[0] != "--") {
    throw commands::UsageError(
        "complete needs -- and the words after `nmtx`, the last of which may be empty");
  }
  const std::string typed = ascii::lower(call.words.back());
  std::string lines;
  for (const std::string& word :
       candidates(*call.table, {call.words.begin() + 1, call.words.end() - 1}, typed)) {
    if (ascii::lower(word).starts_with(typed)) lines += word + "\n";
  }
  return {.text = lines};
}

}  // namespace

LocalCommand complete_command() {
  return {.about = {.name = "complete",
                    .summary = "for the completion of bash and zsh",
                    .help = "Takes the words that follow `nmtx`, and lists what the last one could become."},
          .run = run_complete,
          .operands = "-- WORD..."};
}

}  // namespace nmtx::cli
