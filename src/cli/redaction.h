// Recordings and trackers of earlier releases give the whole command line.
#pragma once

#include <memory>

#include "src/control/command.h"
#include "src/snapshot/history.h"

namespace nmtx::cli {

// A target for the history, with only what may be shown of its command line.
std::shared_ptr<control::Target> redacted_target(snapshot::History history);

}  // namespace nmtx::cli
