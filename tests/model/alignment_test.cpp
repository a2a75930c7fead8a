#include "src/model/alignment.h"

#include <gtest/gtest.h>

#include "tests/model/simulation.h"

namespace nmtx {
inline namespace model {
namespace {

std::vector<std::string> labels_of(const Snapshot& snapshot, SiteId site) {
  std::vector<std::string> labels;
  for (const FrameId frame : snapshot.stacks->frames_of(snapshot.site(site)->stack))
    labels.push_back(snapshot.stacks->label(frame));
  return labels;
}

TEST(Alignment, ARemovedSiteComesBackEmptyWithItsStackAfterTheTableWasCompacted) {
  Simulation run;
  run.hold(run.add_site("App.gone"), kMib);
  run.hold(run.add_site("App.kept"), 2 * kMib);
  const Snapshot& earlier = run.snapshot;

  Snapshot later = earlier;
  later.sites.erase(later.sites.begin());
  Stacks compacted;
  move_stacks(later.sites, *earlier.stacks, compacted);
  compacted.generation = 1;
  ASSERT_LT(compacted.nodes.size(), earlier.stacks->nodes.size());
  later.stacks = std::make_shared<Stacks>(compacted);
  ASSERT_FALSE(covers(later, earlier));

  const Snapshot covered = covering(later, earlier);
  EXPECT_TRUE(covers(covered, earlier));
  EXPECT_EQ(covered.site(1)->bytes, 0);
  EXPECT_EQ(covered.site(2)->bytes, 2 * kMib);
  for (const SiteId site : {1, 2}) EXPECT_EQ(labels_of(covered, site), labels_of(earlier, site));
  EXPECT_EQ(covered.stacks->nodes.size(), earlier.stacks->nodes.size()) << "App.main is there once";
}

TEST(Alignment, WhatARemovedSiteHadAllocatedIsCountedOnce) {
  Simulation run;
  run.add_site("App.gone");
  run.snapshot.sites[0].allocated_bytes = 70;
  Snapshot later = run.snapshot;
  later.sites = {heir_with(100, later)};
  const Snapshot covered = covering(later, run.snapshot);
  EXPECT_EQ(covered.sites.at(0).allocated_bytes, 70);
  EXPECT_EQ(covered.sites.at(1).allocated_bytes, 30);
}

TEST(Alignment, WhatARemovedAccountHadAllocatedIsCountedOnce) {
  const Account outside_scopes{.id = 1, .owner = "libapp.so", .usage = {.allocated_bytes = 100}};
  const Account in_scope{
      .id = 2, .owner = "libapp.so", .scope = "job", .usage = {.malloc_bytes = 5, .allocated_bytes = 30}};
  Snapshot earlier;
  earlier.accounts = {outside_scopes, in_scope};
  Snapshot later;
  later.accounts = {outside_scopes};
  later.accounts[0].usage.allocated_bytes += 30 + 7;

  const Snapshot covered = covering(later, earlier);
  EXPECT_EQ(covered.account(1)->usage.allocated_bytes, 107);
  EXPECT_EQ(covered.account(2)->usage, Usage{.allocated_bytes = 30});
}

}  // namespace
}  // namespace model
}  // namespace nmtx
