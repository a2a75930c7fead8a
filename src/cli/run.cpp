#include "src/cli/run.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <system_error>

#include "platform/ascii.h"
#include "platform/preload.h"
#include "src/cli/installation.h"
#include "src/cli/path_alias.h"
#include "src/commands/flag_syntax.h"
#include "src/commands/flags.h"
#include "src/commands/read_flags.h"
#include "src/commands/values.h"

namespace nmtx::cli {
namespace {

void append_to_variable(const char* name, std::string_view separator, const std::string& more) {
  const char* const present = std::getenv(name);
  const bool is_set = present != nullptr && *present != '\0';
  setenv(name, (is_set ? fmt::format("{}{}{}", present, separator, more) : more).c_str(), 1);
}

bool holds_any(std::string_view text, std::string_view letters) {
  return text.find_first_of(letters) != std::string_view::npos;
}

// The last resorts, when there is no place for a link. Scripts often overwrite the search path.
std::string unlinked_name_for_loader(const std::string& library) {
  if (platform::can_redirect_on_load() && !holds_any(library, ":;$")) {
    const size_t slash = library.rfind('/');
    append_to_variable(platform::library_path_variable(), ":", library.substr(0, slash));
    return library.substr(slash + 1);
  }
  if (const std::optional<std::string> path = path_through_descriptor(library)) return *path;
  throw std::runtime_error(fmt::format(
      "the loader cannot take the path {}, and there is no folder for a link to it; set XDG_CACHE_HOME to a "
      "folder that only this user can write",
      commands::cited(library)));
}

std::string name_for_loader(const std::string& library) {
  std::string special(platform::special_in_preload());
  if (!platform::can_redirect_on_load()) special += "=\"' \t\r\n";  // for JAVA_TOOL_OPTIONS
  if (!holds_any(library, special)) return library;
  const std::optional<std::string> linked = linked_path(library, special);
  return linked ? *linked : unlinked_name_for_loader(library);
}

void prepare_environment(const std::string& options) {
  const std::string library = name_for_loader(tracker_library_path());
  // It comes last, so that an allocator that is preloaded already stays in charge.
  append_to_variable(platform::preload_variable(), ":", library);
  if (!platform::can_redirect_on_load())
    append_to_variable("JAVA_TOOL_OPTIONS", " ", "-agentpath:" + library);
  if (!options.empty()) append_to_variable(commands::kOptionsVariable, ",", options);
  // Children inherit the preload, but it starts only in the process with this pid, and in JVMs.
  setenv(commands::kRunPidVariable, std::to_string(getpid()).c_str(), 1);
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  setenv(commands::kRunTimeVariable, std::to_string(now.time_since_epoch().count()).c_str(), 1);
}

// Also a mistyped one, so that the message can say so.
bool is_meant_as_flag(const std::string& word) {
  return word.starts_with('-') || ascii::lower(word).find("xx:") != std::string::npos ||
         commands::starts_with_flag(ascii::trim(word));
}

// Becomes the command, or throws.
commands::Reply run_tracked(const Call& call) {
  const std::span<const std::string> arguments = call.words;
  auto program = std::ranges::find_if(
      arguments, [](const std::string& word) { return word == "--" || !is_meant_as_flag(word); });
  const std::string options = ascii::join(std::span(arguments.begin(), program), ",");
  commands::read_flags({}, options);
  if (program != arguments.end() && *program == "--") ++program;
  if (program == arguments.end()) {
    throw commands::UsageError("run needs a command: nmtx run [FLAG...] -- COMMAND [ARGUMENT...]");
  }
  prepare_environment(options);

  std::vector<std::string> words(program, arguments.end());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  execvp(argv[0], argv.data());
  const int error = errno;
  throw std::system_error(error, std::generic_category(), "cannot run " + commands::cited(words[0]));
}

}  // namespace

LocalCommand run_command() {
  return {
      .about = {.name = "run",
                .summary = "start a program under the tracker",
                .help =
                    "Starts a JVM, a script that starts one, or a native program. That process and the JVMs "
                    "below it are tracked. The pid, signals and exit status are the command's own. `nmtx "
                    "help flags` lists the flags."},
      .run = run_tracked,
      .operands = "[FLAG...] -- COMMAND [ARGUMENT...]"};
}

}  // namespace nmtx::cli
