#include "src/service/limit_watch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "platform/base/pages.h"
#include "platform/files.h"
#include "src/analysis/diagnosis/diagnosis.h"
#include "src/analysis/timeline/trend.h"
#include "src/formats/diagnosis_text.h"
#include "src/service/process_observer.h"

namespace nmtx::service {
namespace {

constexpr std::array kLevels = {80, 90, 95};
constexpr size_t kReservePerLevel = size_t{2} << 20;
constexpr size_t kReserve = kLevels.size() * kReservePerLevel;

}  // namespace

LimitWatch::LimitWatch() : reserve_(static_cast<char*>(base::map_pages(kReserve))) {
  // Only pages that were written are charged to the container.
  if (reserve_ != nullptr) std::memset(reserve_, 1, kReserve);
}

LimitWatch::~LimitWatch() {
  if (reserve_ != nullptr) base::discard_pages(reserve_, kReserve);
}

bool LimitWatch::passes_new_level(const Gauges& gauges) const {
  const auto limit = static_cast<double>(gauges.container_limit_bytes.value_or(0));
  const auto used = static_cast<double>(gauges.container_used_bytes.value_or(0));
  return limit > 0 && levels_passed_ < kLevels.size() && 100 * used >= kLevels[levels_passed_] * limit;
}

bool LimitWatch::announce_new_level(const Gauges& gauges) {
  if (!passes_new_level(gauges)) return false;
  while (passes_new_level(gauges)) levels_passed_++;

  if (reserve_ != nullptr) base::discard_pages(reserve_, levels_passed_ * kReservePerLevel);
  std::array<char, 200> line{};
  const char* const end =
      fmt::format_to_n(
          line.data(), line.size(),
          "nmtx: the container has passed {}% of its limit: {} of {} MiB cannot be reclaimed (pid {})\n",
          kLevels[levels_passed_ - 1], gauges.container_used_bytes.value_or(0) >> 20,
          gauges.container_limit_bytes.value_or(0) >> 20, getpid())
          .out;
  platform::write_all(STDERR_FILENO, {line.data(), static_cast<size_t>(end - line.data())});
  return true;
}

void LimitWatch::print_diagnosis(const History& history) {
  const std::shared_ptr<const Snapshot> baseline = history.landmark(Landmark::Baseline);
  const std::shared_ptr<const Snapshot> before = baseline ? baseline : history.landmark(Landmark::Origin);
  Snapshot now = history.latest();
  now.ledger = observer().take_ledger(now);
  analysis::Diagnosis diagnosis = analysis::diagnose(before ? *before : history.snapshot_at(0), now);
  diagnosis.since = baseline ? "the baseline" : "the start";
  analysis::add_trends(history, diagnosis);
  platform::write_all(STDERR_FILENO, formats::short_diagnosis_text(diagnosis));
}

}  // namespace nmtx::service
