// Only libnmtx.so asks the linker for this file. It lies in the last layer to be linked, so it runs last.
#include <unistd.h>

#include "platform/os/linux/last_thread.h"
#include "platform/preload.h"

// The library is marked to start first, before the C library has taken note of the environment.
extern "C" [[gnu::constructor]] void nmtx_on_load(int, char**, char** environment) {
  if (environ == nullptr) environ = environment;
  nmtx::platform::library_loaded();
  nmtx::platform::exit_with_last_host_thread();
}
