// A history's malloc figures in the format of Valgrind's Massif, for ms_print and its kin.
#pragma once

#include <string>

#include "src/model/history.h"

namespace nmtx::formats {

// Callers that hold less than `threshold_percent` of a snapshot's heap are merged.
std::string massif(const History& history, double threshold_percent);

}  // namespace nmtx::formats
