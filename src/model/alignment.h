// The tracker removes sites, accounts and stacks that hold nothing, so two snapshots of a run need not have
// the same ones. These bring them into line.
#pragma once

#include <span>

#include "src/model/snapshot.h"

namespace nmtx {
inline namespace model {

// As it was last, but for holding nothing.
Site emptied(Site site);
Account emptied(Account account);

// Whether the site's allocations are those of removed sites, made at any time before.
bool is_heir(const Site& site, const Stacks& stacks);

// Gives sites whose stacks are in `from` the same stacks in `into`, which gains those that it lacks.
void move_stacks(std::span<Site> sites, const Stacks& from, Stacks& into);

// Whether `later` has every site and account of `earlier`.
bool covers(const Snapshot& later, const Snapshot& earlier);

// Adds those that it lacks, emptied. All totals stay as they are.
Snapshot covering(Snapshot later, const Snapshot& earlier);

}  // namespace model
}  // namespace nmtx
