#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <span>
#include <thread>

#include "platform/base/hash.h"
#include "platform/base/heap.h"
#include "platform/base/intern_table.h"
#include "platform/base/pages.h"
#include "platform/base/string_pool.h"

namespace nmtx::base {
namespace {

TEST(PrivateHeap, KeepsBlocksApartAndGivesAllBack) {
  const size_t before = heap_bytes_in_use();
  const auto churn = [](uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<std::span<uint8_t>> held(200);
    for (int step = 0; step < 4200; step++) {
      const size_t slot = step < 4000 ? random() % held.size() : step - 4000;
      std::span<uint8_t>& block = held[slot];
      const auto mark = static_cast<uint8_t>(slot + seed);
      if (!block.empty()) {
        ASSERT_TRUE(block.front() == mark && block.back() == mark);
        heap_release(block.data());
      }
      if (step >= 4000) continue;
      const size_t size = 1 + random() % (random() % 16 == 0 ? 200'000 : 700);
      block = {static_cast<uint8_t*>(heap_allocate(size)), size};
      ASSERT_TRUE(heap_owns(block.data()));
      ASSERT_GE(heap_usable_size(block.data()), size);
      std::ranges::fill(block, mark);
    }
  };
  std::thread other(churn, 1);
  churn(2);
  other.join();
  EXPECT_EQ(heap_bytes_in_use(), before);
  EXPECT_FALSE(heap_owns(&before));
  EXPECT_EQ(heap_allocate(kHeapLimit + 1), nullptr);
}

size_t own_address_space() {
  size_t bytes = 0;
  for (const AddressRange& range : own_ranges()) bytes += range.end - range.start;
  return bytes;
}

TEST(PrivateHeap, ReservesAsItGrows) {
  constexpr size_t kMib = size_t{1} << 20;
  heap_release(heap_allocate(1));
  EXPECT_LT(own_address_space(), 64 * kMib);
  std::vector<void*> blocks;
  for (size_t mib = 1; mib <= 20; mib++) {
    blocks.push_back(heap_allocate(mib * kMib));
    ASSERT_TRUE(heap_owns(static_cast<char*>(blocks.back()) + mib * kMib - 1));
    ASSERT_EQ(heap_usable_size(blocks.back()), mib * kMib);
    static_cast<char*>(blocks.back())[mib * kMib - 1] = 1;
  }
  EXPECT_LT(own_address_space(), 2 * heap_bytes_in_use());
  std::ranges::for_each(blocks, heap_release);
}

TEST(InternTable, FindsEveryKeyAtEachStepOfItsGrowth) {
  struct Number {
    struct Key {
      uint64_t hash() const { return hash_of(value); }
      bool operator==(const Key&) const = default;

      uint32_t value = 0;
    } key;
  };
  constexpr uint32_t kLimit = 50'000;
  InternTable<Number, kLimit> table;
  for (uint32_t value = 1; value < kLimit; value++) {
    ASSERT_EQ(table.intern({value}), value);
    ASSERT_EQ(table.find({value / 2 + 1}), value / 2 + 1);
  }
  for (uint32_t value = 1; value < kLimit; value++) ASSERT_EQ(table.intern({value}), value);
  EXPECT_EQ(table.intern({kLimit}), 0U);
}

TEST(StringPool, GivesEveryThreadTheSameAddress) {
  const auto fill = [](std::vector<const char*>& addresses) {
    for (int i = 0; i < 5000; i++) addresses.push_back(intern("name " + std::to_string(i)).data());
  };
  std::vector<const char*> mine;
  std::vector<const char*> theirs;
  std::thread other(fill, std::ref(theirs));
  fill(mine);
  other.join();
  EXPECT_EQ(mine, theirs);
  EXPECT_STREQ(mine[17], "name 17");
}

}  // namespace
}  // namespace nmtx::base
