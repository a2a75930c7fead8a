#include "src/model/command_line.h"

#include <algorithm>
#include <array>
#include <utility>

#include "platform/ascii.h"
#include "platform/quoting.h"
#include "src/model/argument_file.h"
#include "src/model/memory_flags.h"

namespace nmtx {
inline namespace model {
namespace {

using std::string_view;

// Options of the launcher whose value is the next argument.
constexpr auto kOptionsWithValues = std::to_array<string_view>(
    {"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
     "--limit-modules", "--add-exports", "--add-opens", "--add-reads", "--patch-module",
     "--enable-native-access", "--source", "-d", "--describe-module"});

constexpr auto kLongOptionsWithoutValues = std::to_array<string_view>(
    {"--enable-preview", "--show-version", "--show-module-resolution", "--dry-run", "--disable-@files"});

string_view after_last(string_view text, char separator) { return text.substr(text.rfind(separator) + 1); }

bool holds_any(string_view text, string_view letters) {
  return text.find_first_of(letters) != string_view::npos;
}

// A process that sets its own title puts all its arguments into the first. A folder may have blanks too.
string_view program_in(string_view first) {
  const bool is_path = !holds_any(after_last(first, '/'), ascii::kBlanks) && !holds_any(first, "=:@") &&
                       first.find(" -") == string_view::npos && first.find(" /") == string_view::npos;
  return is_path ? first : first.substr(0, first.find_first_of(ascii::kBlanks));
}

// "java", or a link such as "java-17".
bool is_launcher(string_view program) {
  const string_view name = after_last(program, '/');
  return name.starts_with("java") && name.find_first_not_of("0123456789.-_", 4) == string_view::npos;
}

bool is_small_letter(char letter) { return letter >= 'a' && letter <= 'z'; }
bool is_capital(char letter) { return letter >= 'A' && letter <= 'Z'; }
bool is_figure(char letter) { return letter >= '0' && letter <= '9'; }

// With its package or module, if it has one.
bool is_class_name(string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char letter) {
    return is_small_letter(letter) || is_capital(letter) || is_figure(letter) || (letter & 0x80) != 0 ||
           holds_any("._$/-", {&letter, 1});
  });
}

// "com.example.Main", with two packages or more in small letters, and "shop/com.example.Main".
bool is_conventional_class_name(string_view word) {
  const string_view simple_name = after_last(word, '.');
  const string_view package = word.substr(0, word.size() - simple_name.size());
  return is_class_name(word) && !simple_name.empty() && is_capital(simple_name[0]) &&
         std::ranges::count(package, '.') >= 2 && std::ranges::none_of(package, is_capital);
}

// Follows the launcher through its arguments, up to the one that says what to run.
class LauncherArguments {
 public:
  LauncherArguments(CommandLine& line, const CommandLine::ReadFile& read_file)
      : line_(line), read_file_(read_file) {}

  void read(std::span<const std::string> arguments) {
    for (const std::string& argument : arguments) {
      if (done_) break;
      if (expands_files_ && argument.starts_with('@') && !argument.starts_with("@@")) {
        take_file(argument.substr(1));
      } else {
        take(argument);
      }
    }
    if (line_.main.empty()) line_.memory_flags.resize(certain_flags_.value_or(line_.memory_flags.size()));
  }

 private:
  void take_file(const std::string& path) {
    const std::optional<std::string> text = read_file_(path);
    if (!text) return lose_track();
    for (const std::string& word : words_in_argument_file(*text)) {
      if (!done_) take(word);
    }
  }

  void take(string_view word) {
    if (std::exchange(value_is_next_, false)) return;
    if (!word.starts_with('-')) return take_main(word);
    if (word == "-jar") {
      main_option_ = "-jar";  // more options may come before the file
    } else if (word == "-m" || word == "--module" || word.starts_with("--module=")) {
      main_option_ = "-m";
      if (holds_any(word, "=")) take_main(word.substr(word.find('=') + 1));
    } else if (std::ranges::count(kOptionsWithValues, word) > 0) {
      value_is_next_ = true;
    } else if (is_memory_flag(word)) {
      line_.memory_flags.emplace_back(word);
    } else if (word.starts_with("--") && !holds_any(word, "=") &&
               std::ranges::count(kLongOptionsWithoutValues, word) == 0) {
      lose_track();
    }
    if (word == "--disable-@files") expands_files_ = false;
  }

  void take_main(string_view word) {
    done_ = true;
    const bool is_jar = main_option_ == "-jar";
    const bool fits =
        certain_flags_
            ? (is_jar ? word.ends_with(".jar") || word.ends_with(".war") : is_conventional_class_name(word))
            : (is_jar && !word.empty()) || is_class_name(word) || word.ends_with(".java");
    if (!fits || word.starts_with('-') || word.starts_with('@')) return;
    line_.main_option = main_option_;
    line_.main = word;
  }

  // A file that cannot be read may hold the main class, and an unknown option may take a value. So the next
  // plain word may be anything, and counts only if its form leaves no other reading.
  void lose_track() {
    value_is_next_ = false;
    if (!certain_flags_) certain_flags_ = line_.memory_flags.size();
  }

  CommandLine& line_;
  const CommandLine::ReadFile& read_file_;
  string_view main_option_;
  std::optional<size_t> certain_flags_;  // how many came before it lost track
  bool expands_files_ = true;
  bool value_is_next_ = false;
  bool done_ = false;
};

}  // namespace

CommandLine CommandLine::of_arguments(std::span<const std::string> arguments, const ReadFile& read_file) {
  CommandLine line;
  if (arguments.empty()) return line;
  line.program = program_in(arguments[0]);
  if (line.program == arguments[0] && is_launcher(line.program))
    LauncherArguments(line, read_file).read(arguments.subspan(1));
  return line;
}

CommandLine CommandLine::of_text(string_view text) {
  return of_arguments(ascii::split_quoted(text).words, [](const std::string&) { return std::nullopt; });
}

std::string CommandLine::text() const {
  if (program.empty()) return "";
  std::vector<std::string> words{ascii::quote_word(program)};
  words.insert(words.end(), memory_flags.begin(), memory_flags.end());
  if (!main_option.empty()) words.push_back(main_option);
  if (!main.empty()) words.push_back(ascii::quote_word(main));
  return ascii::join(words, " ");
}

std::string CommandLine::name() const { return main.empty() ? std::string(after_last(program, '/')) : main; }

}  // namespace model
}  // namespace nmtx
