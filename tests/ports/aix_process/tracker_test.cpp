// The portable tracker, unchanged, on top of AIX's services.
#include <unistd.h>

#include <algorithm>

#include "platform/interpose.h"
#include "src/hooks/install.h"
#include "src/measure/observer.h"
#include "src/tracker/process_tracker.h"
#include "tests/platform/aix/records.h"
#include "tests/ports/aix_process/stand_in.h"

namespace nmtx::testing {
namespace {

class Tracker : public AixTest {
 protected:
  void SetUp() override {
    hooks::install();
    platform::refresh_hooks();
    ASSERT_TRUE(tracker::start({.sample_interval = 0}));
  }

  void TearDown() override { tracker::process_tracker().stop(); }

  Usage shops_usage() {
    Usage sum;
    for (const Account& account : observer_.capture(measure::Depth::Counters).accounts) {
      if (account.owner == "libshop.so") sum += account.usage;
    }
    return sum;
  }

  measure::Observer observer_{tracker::process_tracker()};
  const LoadedModule shop_{fixture("libshop.so")};
};

TEST_F(Tracker, CountsAnXcoffModulesBlocksExactlyAndNamesTheirStack) {
  const auto take = shop_.function<void*(size_t)>("take");
  const auto give_back = shop_.function<void(void*)>("give_back");
  std::vector<void*> blocks;
  for (size_t size = 1; size <= 1000; ++size) blocks.push_back(take(size));
  for (size_t i = 0; i < 100; ++i) give_back(blocks[i]);
  EXPECT_EQ(shops_usage().malloc_blocks, 900);
  EXPECT_EQ(shops_usage().malloc_bytes, 1000 * 1001 / 2 - 100 * 101 / 2);

  const Snapshot now = observer_.capture(measure::Depth::Sites);
  const auto site = std::ranges::find(now.sites, 900, &Site::blocks);
  ASSERT_NE(site, now.sites.end());
  EXPECT_EQ(now.stacks->label(now.stacks->frames_of(site->stack).at(0)), "take");

  for (size_t i = 100; i < blocks.size(); ++i) give_back(blocks[i]);
  EXPECT_EQ(shops_usage().malloc_bytes, 0);
}

TEST_F(Tracker, TheLedgerLeavesUnknownWhatAixDoesNotTell) {
  constexpr uint64_t kUnmappedHere = 0x0A00'0000'0000'0000;  // so mincore refuses it
  write_proc_file(getpid(), "map", map_file({{kUnmappedHere, 0x10000, 0x6}}).data);
  write_proc_file(getpid(), "psinfo", psinfo_file(1, 0, 2048, 0, 'R').data);
  const Ledger ledger = observer_.take_ledger(observer_.capture(measure::Depth::Counters));
  EXPECT_EQ(ledger.rss_bytes, 2 << 20);
  EXPECT_EQ(ledger.bytes_of(Kind::Unexplained), 2 << 20);
  EXPECT_EQ(ledger.mappings, 1);
  EXPECT_FALSE(ledger.anonymous_bytes || ledger.swap_bytes || ledger.mapping_limit || ledger.container);
  EXPECT_TRUE(std::ranges::any_of(ledger.missing, [](const std::string& sentence) {
    return sentence.starts_with("The OS would not say which pages");
  }));
}

// AIX's mappings, and the blocks of allocators that use them, lie beyond the index's 48 bits.
TEST_F(Tracker, CountsBlocksAtWideAddresses) {
  tracker::process_tracker().stop();
  ASSERT_TRUE(tracker::start({}));
  tracker::MallocHeap& heap = tracker::process_tracker().malloc_heap();
  const auto caller = reinterpret_cast<uintptr_t>(shop_.symbol(".take") + 4);
  const auto block = [](uint64_t i) { return reinterpret_cast<void*>(0x0A00'0000'0000'0000 + i * 16); };
  const auto low_alias = [](uint64_t i) { return reinterpret_cast<void*>(i * 16); };
  for (uint64_t i = 1; i <= 1000; ++i) heap.add(tracker::this_thread, block(i), 10, caller);
  for (uint64_t i = 1; i <= 1000; ++i) heap.remove(tracker::this_thread, i <= 400 ? block(i) : low_alias(i));
  EXPECT_EQ(shops_usage().malloc_bytes, 6000);
}

}  // namespace
}  // namespace nmtx::testing
