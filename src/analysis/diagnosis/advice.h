// What to do about each kind of growth.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

#include "src/analysis/diagnosis/finding.h"
#include "src/analysis/diagnosis/suspects.h"

namespace nmtx::analysis {

// Chosen by the finding's kind, owner, category and names, and by the functions that the application called
// on the way to the memory. Never empty.
std::string_view advice_for(const Finding& finding, std::span<const std::string_view> callees);

// Where the stacks call for different advice, each piece says what share it is for.
std::string advice_for_stacks(const Finding& finding, const Span& span,
                              const std::map<StackId, int64_t>& bytes_by_stack);

// It takes the place of advice on how to free blocks, where they are being freed.
inline constexpr std::string_view kWorkingSetAdvice =
    "Its size follows the work in progress. Leave room for it, or run less of that work at once. If it is "
    "larger at each look, `diagnose for=10m` shows whether some of the blocks stay.";

}  // namespace nmtx::analysis
