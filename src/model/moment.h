// One tick of a process's history.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "src/model/snapshot.h"

namespace nmtx {
inline namespace model {

enum class Clock : uint8_t {
  Milliseconds,
  Bytes,  // allocated plus freed
};

// What the OS says at each tick. It is cheap to read, unlike a ledger.
struct Gauges {
  std::optional<int64_t> rss_bytes;
  std::optional<int64_t> container_limit_bytes;
  std::optional<int64_t> container_used_bytes;  // the part that cannot be reclaimed

  bool operator==(const Gauges&) const = default;
};

// The accounts and sites that differ from an earlier state, with their new values, by rising id.
struct Changes {
  std::vector<Account> accounts;
  std::vector<Site> sites;
  std::vector<Pool> pools;  // all of them
  // These are listed above too, as they were last but for holding nothing.
  std::vector<AccountId> removed_accounts;
  std::vector<SiteId> removed_sites;
};

struct Moment {
  int64_t time(Clock clock) const { return clock == Clock::Bytes ? time_bytes : time_ms; }

  uint64_t serial = 0;  // rises with each append, from 1
  int64_t time_ms = 0;
  int64_t time_bytes = 0;
  int64_t malloc_bytes = 0;
  int64_t committed_bytes = 0;  // by mmap
  int64_t peak_malloc_bytes = 0;
  Gauges gauges;

  // The latest ledger that had been measured by then, or null. Moments share it until memory moves by a step.
  // Where `changes` is null it may have been cut down to one row for each kind.
  std::shared_ptr<const Ledger> ledger;
  int64_t ledger_time_ms = 0;

  // Since the last moment that has them. Null if thinning has left only the figures above.
  std::shared_ptr<const Changes> changes;
};

}  // namespace model
}  // namespace nmtx
