// The sites of one kind of memory, grouped as findings are: by holder and application frame.
#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>
#include <vector>

#include "src/analysis/diagnosis/stack_split.h"
#include "src/model/snapshot.h"

namespace nmtx::analysis {

// The rows that a projection adds end with this.
inline constexpr std::string_view kEstimatedSuffix = " (estimated)";

// The finest part of a kind that the rows give exactly: an owner and, for malloc, its category if it has any.
struct Holder {
  std::string_view owner;
  std::string_view category;

  bool operator==(const Holder&) const = default;
  bool operator<(const Holder& other) const {
    return std::tie(owner, category) < std::tie(other.owner, other.category);
  }
};
Holder holder_of(const Row& row);
Holder holder_of(const Account& account, Kind kind);

// Figures are gains from the earlier snapshot to the later.
struct Suspect {
  void absorb(const Suspect& other);

  std::string_view frame;
  int64_t bytes = 0;  // resident
  int64_t requested_bytes = 0;
  int64_t count = 0;
  int64_t replaced_bytes = 0;  // how much of what it held before may have been freed and allocated anew
  std::map<StackId, int64_t> bytes_by_stack;
  std::vector<SiteId> sites;
};

struct Span {
  const Snapshot& before;
  const Snapshot& after;
  const Ledger& ledger_before;
  const Ledger& ledger_after;
  const StackSplitter splitter{*after.stacks};
};

// One for each stack.
std::map<Holder, std::vector<Suspect>> suspects_by_holder(const Span& span, Kind kind);

}  // namespace nmtx::analysis
