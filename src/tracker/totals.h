// The published figures of a run as a whole: its peaks and its byte clock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "src/tracker/accounts.h"
#include "src/tracker/level.h"
#include "src/tracker/run.h"

namespace nmtx::tracker {

// Is told the byte clock, and returns when it is next due. It runs inside a hook, on the allocating thread,
// one call at a time. That thread may hold any lock of the host's, the loader's included. Its signals are
// deferred.
using ByteClockAlarm = uint64_t (*)(uint64_t clock);

class Totals {
 public:
  explicit Totals(const RunState& runs) : runs_(runs) {}

  const Peaks& peaks() const { return peaks_; }
  const Peak& peak(PeakKind kind) const { return peaks_[static_cast<size_t>(kind)]; }

  // Call it after changing the levels that make up the total.
  void move(PeakKind kind, int64_t bytes) noexcept;

  // Requested bytes allocated plus those freed.
  uint64_t byte_clock() const { return shared_.clock; }

  // A null alarm cancels.
  void set_alarm(uint64_t due, ByteClockAlarm alarm) noexcept;

  // Call it with no lock of the tracker's held.
  void ring_due_alarm() noexcept;

  void reset() noexcept;

  // Changes to several accounts move the totals once, so that their order cannot make a peak.
  class Publication {
   public:
    explicit Publication(Totals& totals) : totals_(totals) {}
    ~Publication();
    Publication(const Publication&) = delete;
    Publication& operator=(const Publication&) = delete;

    void add(Account& account, uint64_t allocated, uint64_t freed, int64_t blocks);

   private:
    Totals& totals_;
    int64_t net_ = 0;
    uint64_t turnover_ = 0;
  };

 private:
  // Every publication writes these, so they share one cache line, and with nothing else.
  struct alignas(64) Shared {
    std::array<std::atomic<int64_t>, kPeakKinds> bytes{};
    std::atomic<uint64_t> clock{0};
  };

  Shared shared_;
  Peaks peaks_;
  const RunState& runs_;
  std::atomic<uint64_t> alarm_due_{UINT64_MAX};
  std::atomic<ByteClockAlarm> alarm_{nullptr};
};

}  // namespace nmtx::tracker
