// What the OS says about processes.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace nmtx::platform {

enum class ProcessState : uint8_t { Running, Stopped, Ended };

struct ProcessInfo {
  int64_t pid = 0;
  int64_t inner_pid = 0;  // as the process sees it, which differs in a container
  int64_t parent = 0;
  uid_t user = 0;  // effective
  gid_t group = 0;
  ProcessState state = ProcessState::Running;
  int64_t threads = 0;
  std::vector<std::string> arguments;
};

// Every process in sight, in rising order.
std::vector<int64_t> process_ids();

// Nothing if there is no such process. A thread's id gives its process.
std::optional<ProcessInfo> process_info(int64_t pid);

// Whether it has loaded libjvm. False if this user may not look.
bool process_runs_jvm(int64_t pid);

// Both are empty if the OS does not tell.
std::vector<std::string> own_arguments();
std::string own_executable();

}  // namespace nmtx::platform
