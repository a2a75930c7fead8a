#include <gtest/gtest.h>

#include "platform/base/mutex.h"

namespace nmtx::base {
namespace {

void lock_both(LockRank first, LockRank second) {
  PlainMutex outer(first);
  Mutex inner(second);
  const std::lock_guard outer_lock(outer);
  const std::lock_guard inner_lock(inner);
}

// The builds for the sanitizers and the ports are those that check.
TEST(LockOrder, IsCheckedInADebugBuildAndCostsNothingInAnother) {
  GTEST_FLAG_SET(death_test_style, "fast");
  lock_both(LockRank::Reading, LockRank::Stacks);
  EXPECT_DEBUG_DEATH(lock_both(LockRank::Stacks, LockRank::Mappings), "taken under rank");
  EXPECT_DEBUG_DEATH(lock_both(LockRank::Table, LockRank::Table), "taken under rank");
}

}  // namespace
}  // namespace nmtx::base
