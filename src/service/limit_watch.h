// PrintNMTNearLimit: a short diagnosis on standard error as the container nears its limit.
#pragma once

#include <cstddef>

#include "src/model/history.h"

namespace nmtx::service {

class LimitWatch {
 public:
  // Sets aside the memory for the reports.
  LimitWatch();
  ~LimitWatch();
  LimitWatch(const LimitWatch&) = delete;
  LimitWatch& operator=(const LimitWatch&) = delete;

  bool passes_new_level(const Gauges& gauges) const;

  // If a new level has been passed, says so at once, frees that level's share of the memory and returns true.
  // Levels that are passed together are told as one.
  bool announce_new_level(const Gauges& gauges);

  // What grew since the baseline, or else the origin.
  static void print_diagnosis(const History& history);

 private:
  char* reserve_;
  size_t levels_passed_ = 0;
};

}  // namespace nmtx::service
