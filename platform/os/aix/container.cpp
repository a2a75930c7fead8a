// The limits of workload partitions are not read.
#include "platform/container.h"

namespace nmtx::platform {

std::string system_root() { return ""; }

std::optional<ContainerMemory> read_container(const std::string& /*root*/) { return std::nullopt; }

}  // namespace nmtx::platform
