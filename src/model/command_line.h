// The part of a command line that may be shown. The rest may hold secrets, and is kept nowhere.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nmtx {
inline namespace model {

// Of any program but `java`, it has only the program.
struct CommandLine {
  // Gives the content of one of the launcher's @files, if it can be had.
  using ReadFile = std::function<std::optional<std::string>(const std::string& path)>;

  static CommandLine of_arguments(std::span<const std::string> arguments, const ReadFile& read_file);
  // From quoted words, such as a recording holds. It reads no file.
  static CommandLine of_text(std::string_view text);

  // "/usr/bin/java -Xmx2g -jar app.jar". of_text reads it back.
  std::string text() const;

  // The main class, jar or module; else the program, without its folder.
  std::string name() const;

  std::string program;
  std::vector<std::string> memory_flags;
  std::string main_option;  // "-jar", "-m" or empty
  std::string main;

  bool operator==(const CommandLine&) const = default;
};

}  // namespace model
}  // namespace nmtx
