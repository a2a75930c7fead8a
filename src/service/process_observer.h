// The Observer of this process's tracker.
#pragma once

#include "platform/base/immortal.h"
#include "src/measure/observer.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::service {

inline measure::Observer& observer() {
  struct OfProcess : measure::Observer {
    OfProcess() : Observer(tracker::process_tracker()) {}
  };
  return base::immortal<OfProcess>();
}

}  // namespace nmtx::service
