// A process whose main thread calls pthread_exit ends with its last thread. Ours must not keep it alive.
#pragma once

namespace nmtx::platform {

// It does nothing unless the main thread calls it.
void exit_with_last_host_thread() noexcept;

}  // namespace nmtx::platform
