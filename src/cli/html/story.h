// What one page tells.
#pragma once

#include <memory>

#include "src/analysis/diagnosis/diagnosis.h"
#include "src/model/history.h"

namespace nmtx::cli::html {

struct Story {
  std::shared_ptr<const History> history;
  std::shared_ptr<const Snapshot> before;  // where the diagnosis starts
  Snapshot now;
  analysis::Diagnosis diagnosis;
};

// A ledger that was measured at that very moment is the better figure.
inline std::optional<int64_t> rss_at(const Moment& moment) {
  const bool measured = moment.ledger && moment.ledger_time_ms == moment.time_ms;
  return measured ? moment.ledger->rss_bytes : moment.gauges.rss_bytes;
}

}  // namespace nmtx::cli::html
