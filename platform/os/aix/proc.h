// Reads /proc, which on AIX has no "self".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platform/os/aix/formats/procfs.h"

namespace nmtx::aix {

std::string proc_path(int64_t pid, std::string_view name);

std::optional<ProcessStatus> read_status(int64_t pid);

// Nothing, with errno set, if it cannot be read.
std::optional<std::vector<MapRecord>> read_map(int64_t pid);

// False too if that cannot be read.
bool catches_signal(int64_t pid, int signal);

// As the process was started. Empty if this user may not look.
std::vector<std::string> read_arguments(int64_t pid);
std::vector<std::string> read_environment(int64_t pid);

}  // namespace nmtx::aix
