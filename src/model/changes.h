// The difference between two snapshots, as new values.
#pragma once

#include <cstddef>

#include "src/model/moment.h"

namespace nmtx {
inline namespace model {

Changes changes_between(const Snapshot& before, const Snapshot& after);

// The same, where a site that `after` lacks is as it was.
Changes changes_among_listed(const Snapshot& before, const Snapshot& after);

// If it throws, nothing has changed.
void apply_changes(const Changes& changes, Snapshot& snapshot);

// The highest ids that a state has ever had.
struct NewestIds {
  void raise_by(const Changes& changes);
  void raise_to(const NewestIds& others);

  AccountId account = 0;
  SiteId site = 0;
};

// What applying one and then the other does to a state. What came and went between them is left out.
Changes combine(Changes older, const Changes& newer, NewestIds before_both);

size_t memory_of(const Changes& changes);

}  // namespace model
}  // namespace nmtx
