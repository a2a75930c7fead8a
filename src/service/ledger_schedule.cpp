#include "src/service/ledger_schedule.h"

#include <algorithm>

#include "src/analysis/timeline/projection.h"

namespace nmtx::service {

bool LedgerSchedule::take_now(int64_t time_ms, const Gauges& gauges, int64_t tracked_bytes) {
  constexpr int64_t kMaxAgeMs = 60'000;
  budget_ms_ = std::min(kBurstMs, budget_ms_ + kShareOfCore * static_cast<double>(time_ms - refilled_ms_));
  refilled_ms_ = time_ms;

  const Reading now{time_ms, gauges.rss_bytes.value_or(0), gauges.container_used_bytes.value_or(0),
                    tracked_bytes};
  // Without a limit, the group may be a whole machine, which never holds still.
  const bool container_moved = last_ && gauges.container_limit_bytes &&
                               analysis::moved_by_a_step(last_->container_bytes, now.container_bytes);
  const bool wanted = !last_ || time_ms - last_->time_ms >= kMaxAgeMs || container_moved ||
                      analysis::moved_by_a_step(last_->rss_bytes, now.rss_bytes) ||
                      analysis::moved_by_a_step(last_->tracked_bytes, now.tracked_bytes);
  if (!wanted || budget_ms_ <= 0) return false;
  last_ = now;
  return true;
}

}  // namespace nmtx::service
