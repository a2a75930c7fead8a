// Findings about the limits around a process, rather than about its own memory.
#pragma once

#include <cstdint>
#include <vector>

#include "src/analysis/diagnosis/finding.h"
#include "src/analysis/diagnosis/suspects.h"

namespace nmtx::analysis {

// The change in each of those, whether or not it makes a finding. Empty without a container.
std::vector<std::pair<std::string_view, int64_t>> growth_outside_process(const Ledger& before,
                                                                         const Ledger& after);

void find_container_growth(const Span& span, int64_t threshold_bytes, std::vector<Finding>& findings);
void find_too_many_mappings(const Span& span, std::vector<Finding>& findings);

}  // namespace nmtx::analysis
