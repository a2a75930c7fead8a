// How fast memory grows, whether it still does, and how far off the container's limit is.
#pragma once

#include "src/analysis/diagnosis/diagnosis.h"
#include "src/model/history.h"

namespace nmtx::analysis {

// Fills in what only a history can tell, judging by the second half of the diagnosis's span. Working sets
// move behind the other findings and so, given an hour of history, does growth that has stopped. A diagnosis
// that `is_past` gets no forecast.
void add_trends(const History& history, Diagnosis& diagnosis);

}  // namespace nmtx::analysis
