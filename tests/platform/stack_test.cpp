#include "platform/stack.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "platform/modules.h"

namespace nmtx::platform {
namespace {

int local_object = 1;

[[gnu::noinline]] int local_function(int value) { return value + local_object; }

TEST(Dladdr, NamesLocalFunctionsAndObjects) {
  AddressInfo info;
  const uintptr_t code = code_address(reinterpret_cast<void*>(&local_function));
  ASSERT_TRUE(dladdr(reinterpret_cast<void*>(code + 4), info));
  EXPECT_STREQ(info.symbol_name, "nmtx::platform::(anonymous namespace)::local_function(int)");
  EXPECT_EQ(info.symbol_address, reinterpret_cast<void*>(code));
  EXPECT_TRUE(std::string_view(info.module_path).ends_with("/platform_tests"));
  ASSERT_TRUE(dladdr(&local_object, info));
  EXPECT_STREQ(info.symbol_name, "nmtx::platform::(anonymous namespace)::local_object");
  EXPECT_FALSE(dladdr(&info, info));
  EXPECT_FALSE(dladdr(nullptr, info));
}

// Boost.Stacktrace, through the compiler's unwinder, is the oracle.
[[gnu::noinline]] void expect_both_walks_to_agree() {
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  std::vector<uintptr_t> fast(200);
  std::vector<uintptr_t> portable(200);
  fast.resize(capture_stack(caller, fast));
  portable.resize(capture_stack_portably(caller, portable));
  EXPECT_GT(fast.size(), 3U);
  EXPECT_EQ(fast, portable);
}

TEST(NativeStack, FollowsLibcWhichHasNoFramePointers) {
  refresh_modules();
  std::thread([] {
    std::array<int, 40> numbers{};
    std::qsort(numbers.data(), numbers.size(), sizeof(int), [](const void*, const void*) {
      expect_both_walks_to_agree();
      return 0;
    });
  }).join();
}

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)  // TSan calls a handler later, from elsewhere
// What a signal interrupted did not ask for the handler's memory.
TEST(NativeStack, EndsAtASignalsFrame) {
  refresh_modules();
  static std::array<uintptr_t, 200> pcs;
  static size_t count;
  const auto before = std::signal(SIGUSR1, [](int) {
    StackCursor last = caller_cursor();
    count = capture_stack_from(last, last.pc, pcs);
  });
  std::raise(SIGUSR1);
  std::signal(SIGUSR1, before);
  ASSERT_LE(count, 2U);  // a lambda may be two functions
  EXPECT_EQ(module_at(pcs[count - 1])->role, ModuleRole::LanguageRuntime);
}

// GCC describes such a frame by DWARF expressions.
[[gnu::noinline, gnu::force_align_arg_pointer]] void walk_from_a_realigned_frame(size_t size) {
  alignas(64) std::array<char, 64> aligned{};
  asm volatile("" : : "r"(aligned.data()), "r"(__builtin_alloca(size)) : "memory");
  expect_both_walks_to_agree();
}

TEST(NativeStack, FollowsARealignedFrame) {
  refresh_modules();
  walk_from_a_realigned_frame(100);
}
#endif

TEST(NativeStack, StopsWhenTheBufferIsFull) {
  refresh_modules();
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  std::array<uintptr_t, 3> pcs{};
  EXPECT_EQ(capture_stack(caller, std::span(pcs).first(2)), 2U);
  EXPECT_EQ(pcs[0], caller);
  EXPECT_EQ(pcs[2], 0U);
}

}  // namespace
}  // namespace nmtx::platform
