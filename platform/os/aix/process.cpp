#include "platform/process.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "platform/ascii.h"
#include "platform/os/aix/proc.h"
#include "platform/os/aix/system.h"

namespace nmtx::platform {
namespace {

ProcessState state_of(const aix::ProcessStatus& status) {
  if (status.thread_count == 0 || status.state == 'Z') return ProcessState::Ended;
  return status.state == 'T' ? ProcessState::Stopped : ProcessState::Running;
}

std::string resolved_program(const std::string& path) {
  std::array<char, PATH_MAX + 1> resolved{};
  return access(path.c_str(), X_OK) == 0 && realpath(path.c_str(), resolved.data()) ? resolved.data() : "";
}

}  // namespace

std::vector<int64_t> process_ids() {
  std::vector<int64_t> ids;
  const std::string path = aix::system::root_folder() + "/proc";
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    if (const auto id = ascii::to_integer<int64_t>(entry->d_name)) ids.push_back(*id);
  }
  std::ranges::sort(ids);
  return ids;
}

std::optional<ProcessInfo> process_info(int64_t pid) {
  const auto status = aix::read_status(pid);
  if (!status) return std::nullopt;
  return ProcessInfo{.pid = pid,
                     .inner_pid = pid,
                     .parent = static_cast<int64_t>(status->parent),
                     .user = static_cast<uid_t>(status->user),
                     .group = static_cast<gid_t>(status->group),
                     .state = state_of(*status),
                     .threads = status->thread_count,
                     .arguments = aix::read_arguments(pid)};
}

bool process_runs_jvm(int64_t pid) {
  const auto map = aix::read_map(pid);
  return map &&
         std::ranges::any_of(*map, [](const auto& record) { return record.name.ends_with("/libjvm.so"); });
}

std::vector<std::string> own_arguments() { return aix::read_arguments(getpid()); }

// AIX keeps no path for the program, so find it as the shell did.
std::string own_executable() {
  const std::vector<std::string> arguments = own_arguments();
  if (arguments.empty()) return "";
  const std::string& name = arguments.front();
  if (name.find('/') != std::string::npos) return resolved_program(name);

  const char* search_path = std::getenv("PATH");
  for (const std::string_view folder : ascii::split(search_path != nullptr ? search_path : "", ":")) {
    if (std::string path = resolved_program(std::string(folder) + "/" + name); !path.empty()) return path;
  }
  return "";
}

}  // namespace nmtx::platform
