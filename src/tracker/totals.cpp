#include "src/tracker/totals.h"

#include "platform/alternate_stack.h"

namespace nmtx::tracker {

void Totals::move(PeakKind kind, int64_t bytes) noexcept {
  Peak& peak = peaks_[static_cast<size_t>(kind)];
  if (!raise_to(peak.highest, shared_.bytes[static_cast<size_t>(kind)] += bytes)) return;
  peak.number++;
  peak.time_ms = runs_.latest.load()->elapsed_ms();
  peak.time_bytes = byte_clock();
}

void Totals::set_alarm(uint64_t due, ByteClockAlarm alarm) noexcept {
  alarm_ = alarm;
  alarm_due_ = alarm != nullptr ? due : UINT64_MAX;
}

void Totals::ring_due_alarm() noexcept {
  uint64_t due = alarm_due_;
  // Whoever swaps the due time out rings; others go on.
  if (due == UINT64_MAX || byte_clock() < due || !alarm_due_.compare_exchange_strong(due, UINT64_MAX)) return;
  const ByteClockAlarm alarm = alarm_;
  if (alarm == nullptr) return;
  uint64_t ringing = UINT64_MAX;
  alarm_due_.compare_exchange_strong(ringing,
                                     platform::on_alternate_stack([&] { return alarm(byte_clock()); }));
}

void Totals::reset() noexcept {
  shared_.clock = 0;
  for (std::atomic<int64_t>& total : shared_.bytes) total = 0;
  for (Peak& peak : peaks_) {
    peak.highest = 0;
    peak.time_ms = 0;
    peak.time_bytes = 0;
    peak.number++;
  }
}

Totals::Publication::~Publication() {
  if (turnover_ != 0) totals_.shared_.clock += turnover_;
  if (net_ == 0) return;
  totals_.move(PeakKind::Malloc, net_);
  totals_.move(PeakKind::Native, net_);
}

void Totals::Publication::add(Account& account, uint64_t allocated, uint64_t freed, int64_t blocks) {
  const auto change = static_cast<int64_t>(allocated - freed);
  raise_to(account.highest_bytes, account.published.add(totals_.peaks_, change, blocks));
  const Run& run = *totals_.runs_.latest;
  if (account.key.ignored || account.key.run != run.number) return;
  if (account.limits != 0) run.limits.publish(account.limits, change);
  net_ += change;
  turnover_ += allocated + freed;
}

}  // namespace nmtx::tracker
