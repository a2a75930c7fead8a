#include "platform/layout_check.h"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

#include "platform/interpose.h"

namespace nmtx::platform {
namespace {

// A sanitizer has a malloc of its own.
void* libc_malloc(size_t size) { return reinterpret_cast<void* (*)(size_t)>(libc_function("malloc"))(size); }
void libc_free(void* block) { reinterpret_cast<void (*)(void*)>(libc_function("free"))(block); }

class LayoutChecks : public testing::Test {
 protected:
  MallocLayout layout_ = malloc_layout().layout.value();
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
}  // namespace nmtx::platform
