// Every process in sight is taken to share this one's root.
#include "platform/foreign_process.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "platform/os/aix/proc.h"
#include "platform/os/aix/system.h"

namespace nmtx::platform {

ProcessInternals inspect_process(int64_t pid) {
  const auto map = aix::read_map(pid);
  if (const int error = errno; !map) {
    throw std::system_error(error, std::generic_category(), "cannot read " + aix::proc_path(pid, "map"));
  }
  ProcessInternals process{.environment = aix::read_environment(pid),
                           .catches_quit = aix::catches_signal(pid, SIGQUIT)};
  for (const aix::MapRecord& record : *map) {
    if (record.name.find('/') != std::string::npos) process.mapped_files.insert(record.name);
  }
  return process;
}

Descriptor open_as_seen_by(int64_t /*pid*/, const std::string& path, int flags) {
  return Descriptor(open((aix::system::root_folder() + path).c_str(), flags | O_CLOEXEC));
}

std::string path_in_folder(const Descriptor& /*folder*/, std::string_view seen_as, std::string_view name) {
  return aix::system::root_folder().append(seen_as).append("/").append(name);
}

std::optional<int64_t> peer_process(int /*socket*/) noexcept { return std::nullopt; }

}  // namespace nmtx::platform
