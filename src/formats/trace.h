// A history as Chrome trace JSON: counter tracks, which Perfetto shows, and heaps_v2 memory dumps.
#pragma once

#include <string>

#include "src/model/history.h"

namespace nmtx::formats {

// With `by_thread`, each stack gains its thread's name as its outermost frame.
std::string trace(const History& history, bool by_thread);

}  // namespace nmtx::formats
