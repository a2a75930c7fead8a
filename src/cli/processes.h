// The JVMs and tracked processes that this user may ask: their own, or all for root.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "platform/process.h"

namespace nmtx::cli {

struct ListedProcess {
  int64_t pid = 0;
  bool is_jvm = false;
  bool tracked = false;
  std::string name;  // the main class, jar or module; else the program
};

// By rising pid. It connects to none of them.
std::vector<ListedProcess> list_processes(const std::vector<int64_t>& among = platform::process_ids());

// "4711 (Main), 4712 (app.jar)", for a message.
std::string pids_and_names(std::span<const ListedProcess> processes);

// Throws std::runtime_error, with advice, if the process is gone, stopped or someone else's.
platform::ProcessInfo reachable_process(int64_t pid);

}  // namespace nmtx::cli
