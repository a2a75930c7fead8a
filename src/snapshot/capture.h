// Takes snapshots of this process's books. Nothing here takes the loader's lock or stops another thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "src/snapshot/snapshot.h"
#include "src/track/health.h"

namespace nmtx::snapshot {

enum class Depth : uint8_t {
  Counters,  // accounts alone
  Sites,     // also sites and their stacks
};

// Notes, for the snapshots of this run, the time and what may be shown of the command line.
void describe_process(bool attached);

// The ledger is left empty. With sites, it may wait briefly for the VM to name new Java methods.
Snapshot capture(Depth depth);

// The live malloc figures of accounts and sites, and their mapped bytes, as they were at the highest point so
// far, with its time. The other figures are zero.
Snapshot capture_peak(track::PeakKind kind);

struct Statistics {
  struct Table {
    std::string_view name;
    uint64_t entries = 0;
    uint64_t limit = 0;  // 0: only the tracker's heap bounds it
    uint64_t bytes = 0;
  };
  struct FunctionName {
    std::string pattern;
    bool matched = false;
  };

  uint64_t own_bytes = 0;  // the tracker's heap and block index, as far as they are in use
  std::vector<Table> tables;
  std::vector<track::EventCount> events;
  std::vector<track::Degradation> degraded;
  std::vector<FunctionName> alloc_functions;
  std::vector<FunctionName> ignore_functions;
};
Statistics capture_statistics();

}  // namespace nmtx::snapshot
