// The order in which findings deserve attention.
#pragma once

#include <vector>

#include "src/analysis/diagnosis/finding.h"

namespace nmtx::analysis {

// The VM's own memory, which fills in a program's first minutes with nothing amiss.
bool grows_with_warm_up(const Finding& finding);

// Largest first, except that the program's native memory, which has no ceiling, goes before somewhat larger
// growth that has one, or that the warm-up explains.
void rank_findings(std::vector<Finding>& findings, bool is_warm_up);

}  // namespace nmtx::analysis
