#include "src/cli/processes.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "platform/ascii.h"
#include "platform/control_socket.h"
#include "src/report/text.h"

namespace nmtx::cli {
namespace {

using platform::ProcessInfo;
using platform::ProcessState;

// Options of the java launcher whose value may be the next argument.
constexpr auto kOptionsWithValues = std::to_array<std::string_view>(
    {"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path", "--add-modules",
     "--limit-modules", "--add-exports", "--add-opens", "--add-reads", "--patch-module",
     "--enable-native-access", "--source"});

bool may_ask(const ProcessInfo& process) { return geteuid() == 0 || geteuid() == process.user; }

std::string user_name(uid_t user) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(user, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(user);
}

std::string name_of(const ProcessInfo& process, bool is_jvm) {
  if (process.arguments.empty()) return "";
  const std::string& path = process.arguments[0];
  const std::string program = path.substr(path.rfind('/') + 1);
  const std::string main_class = is_jvm && program == "java" ? main_class_of(process.arguments) : "";
  return main_class.empty() ? program : main_class;
}

}  // namespace

std::string main_class_of(std::span<const std::string> arguments) {
  for (size_t i = 1; i < arguments.size(); i++) {
    const std::string& argument = arguments[i];
    if (argument.starts_with("--module=")) return argument.substr(argument.find('=') + 1);
    if (std::ranges::count(kOptionsWithValues, argument) > 0) {
      i++;
    } else if (!argument.starts_with('-') && !argument.starts_with('@')) {
      return argument;
    }
  }
  return "";
}

std::vector<ListedProcess> list_processes(const std::vector<int64_t>& among) {
  std::vector<ListedProcess> listed;
  for (const int64_t pid : among) {
    const std::optional<ProcessInfo> process = platform::process_info(pid);
    // Both a JVM and the tracker have threads of their own, and this spares a closer look at most processes.
    if (!process || !may_ask(*process) || process->threads == 1 || pid == getpid()) continue;
    const bool is_jvm = platform::process_runs_jvm(pid);
    const bool tracked = platform::has_control_socket(pid);
    if (is_jvm || tracked) listed.push_back({pid, is_jvm, tracked, name_of(*process, is_jvm)});
  }
  return listed;
}

std::string pids_and_names(std::span<const ListedProcess> processes) {
  std::vector<std::string> names(processes.size());
  std::ranges::transform(processes, names.begin(), [](const ListedProcess& process) {
    return fmt::format("{} ({})", process.pid, report::printable(process.name));
  });
  return ascii::join(names, ", ");
}

ProcessInfo reachable_process(int64_t pid) {
  const std::optional<ProcessInfo> process = platform::process_info(pid);
  if (!process || process->state == ProcessState::Ended) {
    throw std::runtime_error(
        fmt::format("no process {} is running; `nmtx` alone lists those that can be asked", pid));
  }
  if (!may_ask(*process)) {
    throw std::runtime_error(fmt::format("process {} belongs to user {}; run nmtx as that user or as root",
                                         pid, user_name(process->user)));
  }
  if (process->state == ProcessState::Stopped) {
    throw std::runtime_error(
        fmt::format("process {0} is stopped; resume it with `kill -CONT {0}`, or leave its debugger", pid));
  }
  return *process;
}

}  // namespace nmtx::cli
