// Hooks for other code's malloc family, mappings and threads.
#pragma once

namespace nmtx::hooks {

// Installs them, once for the life of the process. They pass straight through unless the tracker is running.
// Whatever fails is told to tracker::report_degraded.
void install();

}  // namespace nmtx::hooks
