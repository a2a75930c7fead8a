// Allocates from many distinct stacks, and times single calls, for programs/host.c to call.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace {

constexpr int kLevels = 24;

void* descend(long path, int level);

template <int kSide>
[[gnu::noinline, gnu::noipa]] void* turn(long path, int level) {
  void* block = descend(path, level);
  asm volatile("" : "+r"(block));  // keeps the frame
  return block;
}

[[gnu::always_inline]] inline void* descend(long path, int level) {
  if (level == 0) return std::malloc(100);
  return (path >> (level - 1) & 1) != 0 ? turn<1>(path, level - 1) : turn<0>(path, level - 1);
}

std::atomic<bool> churning{false};
std::atomic<long> longest_ns{0};
std::thread churner;

void replace(void*& block, long round) {
  std::free(block);
  block = std::malloc(16 + round * 40503 % 500);
}

}  // namespace

extern "C" long keep_distinct_stacks(const char* count) {
  long kept = 0;
  for (long path = 0; path < std::atol(count); path++) kept += descend(path, kLevels) != nullptr ? 1 : 0;
  return kept;
}

extern "C" long free_distinct_stacks(const char* count) {
  for (long path = 0; path < std::atol(count); path++) std::free(descend(path, kLevels));
  return 0;
}

// The kernel merges them, so its own limit is never reached.
extern "C" long reserve_pages(const char* count) {
  long reserved = 0;
  for (long page = std::atol(count); page > 0; page--)
    reserved += mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED ? 1 : 0;
  return reserved;
}

extern "C" long replace_blocks(const char* count) {
  static std::array<void*, 64> blocks;
  for (long round = 0, rounds = std::atol(count); round < rounds; round++)
    replace(blocks[round % blocks.size()], round);
  return 0;
}

extern "C" long start_churning(const char* /*unused*/) {
  churning = true;
  churner = std::thread([] {
    std::array<void*, 1024> blocks{};
    auto before = std::chrono::steady_clock::now();
    for (long round = 0; churning; round++) {
      replace(blocks[round % blocks.size()], round);
      const auto now = std::chrono::steady_clock::now();
      longest_ns = std::max(longest_ns.load(), std::chrono::nanoseconds(now - before).count());
      before = now;
    }
  });
  return 0;
}

// Since the last call.
extern "C" long longest_call_ns(const char* /*unused*/) { return longest_ns.exchange(0); }
