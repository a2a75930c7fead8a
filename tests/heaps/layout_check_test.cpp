#include "src/allocators/glibc/layout_check.h"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

#include "platform/base/pages.h"
#include "platform/interpose.h"
#include "platform/libc.h"

namespace nmtx::allocators::glibc {
namespace {

// A sanitizer has a malloc of its own.
void* libc_malloc(size_t size) {
  return reinterpret_cast<void* (*)(size_t)>(platform::libc_function("malloc"))(size);
}
void libc_free(void* block) { reinterpret_cast<void (*)(void*)>(platform::libc_function("free"))(block); }

class LayoutChecks : public testing::Test {
 protected:
  MallocLayout layout_{Links::Either, platform::libc_data(), base::page_size()};
};

TEST_F(LayoutChecks, HoldInAHeapFullOfHoles) {
  const LayoutCheck first = check_layout(layout_, {libc_malloc, libc_free});
  ASSERT_TRUE(first == LayoutCheck::PlainLinks || first == LayoutCheck::ScrambledLinks);
  std::vector<void*> blocks(4000);
  for (size_t i = 0; i < blocks.size(); i++) blocks[i] = libc_malloc(8 + i * 7919 % 400);
  for (size_t i = 0; i < blocks.size(); i++) {
    libc_free(blocks[i * 1999 % blocks.size()]);
    if (i % 100 != 0) continue;
    EXPECT_EQ(check_layout(layout_, {libc_malloc, libc_free}), first) << i;
  }
}

TEST_F(LayoutChecks, RefuseAnotherHeader) {
  const MallocFunctions padded{
      [](size_t size) -> void* {
        return static_cast<char*>(std::memset(libc_malloc(size + 32), 0, 32)) + 32;
      },
      [](void* block) { libc_free(block != nullptr ? static_cast<char*>(block) - 32 : nullptr); }};
  EXPECT_EQ(check_layout(layout_, padded), LayoutCheck::UnknownChunks);
}

TEST_F(LayoutChecks, RefuseACacheThatLeavesNoTrace) {
  EXPECT_EQ(check_layout(layout_, {libc_malloc, [](void*) {}}), LayoutCheck::UnknownCaches);
}

TEST_F(LayoutChecks, RefuseALibraryWithoutTheMainArena) {
  layout_.libc_data.end = layout_.libc_data.start + layout_.page_size;
  EXPECT_EQ(check_layout(layout_, {libc_malloc, libc_free}), LayoutCheck::UnknownArenas);
}

TEST_F(LayoutChecks, JudgeNothingWithoutMemory) {
  EXPECT_EQ(check_layout(layout_, {[](size_t) -> void* { return nullptr; }, libc_free}), LayoutCheck::NotRun);
}

}  // namespace
}  // namespace nmtx::allocators::glibc
