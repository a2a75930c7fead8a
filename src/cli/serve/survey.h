// Finds the tracked processes, and asks them all at once.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "src/cli/processes.h"
#include "src/commands/command.h"

namespace nmtx::cli::serve {

// Those among `pids` or, if that is empty, all of this user's. It connects to none of them.
std::vector<ListedProcess> tracked_processes(const std::set<int64_t>& pids);

struct Reading {
  ListedProcess process;
  std::shared_ptr<commands::Target> target;  // its counters and last ledger; null if it did not answer
  std::string failure;
};

// Takes `timeout_ms` at most, however many hang. A process that ends meanwhile is left out.
std::vector<Reading> survey(const std::set<int64_t>& pids, int64_t timeout_ms);

}  // namespace nmtx::cli::serve
