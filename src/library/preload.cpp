// Starts the tracker in the process that `nmtx run` names, before its first allocation. In any other process
// that has the library preloaded, it waits for a JVM.
#include "platform/preload.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "platform/files.h"
#include "platform/interpose.h"
#include "src/commands/read_flags.h"
#include "src/library/vm_creation.h"
#include "src/service/runtime.h"

namespace nmtx {

void platform::library_loaded() noexcept try {
  // Registered first, it runs after the program's own exit handlers.
  std::atexit(service::host_exiting);
  if (!is_first_copy()) return;
  if (is_preloaded()) {
    jni::await_vm_creation();
    pass_preload_on("java", "NMTX_");
  }
  const char* const pid = std::getenv(commands::kRunPidVariable);
  if (pid == nullptr || pid != std::to_string(getpid())) return;
  service::start(commands::read_flags({}, ""), service::Arrival::WithProcess);
} catch (const commands::UsageError& error) {
  write_all(STDERR_FILENO, fmt::format("nmtx: {}\n", error.what()));
  _exit(static_cast<int>(commands::Status::WrongCall));
} catch (const std::exception& error) {
  service::tell_start_failed(error);
}

}  // namespace nmtx
