// The parts of the hot path, each by itself. parts.py runs this with and without the tracker.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <memory>
#include <vector>

#include "platform/modules.h"
#include "platform/stack.h"
#include "src/tracker/cell_index.h"
#include "src/tracker/side_table.h"
#include "src/tracker/stack_table.h"

namespace nmtx::tracker {
namespace {

constexpr int kDepth = 24;

class Random {
 public:
  uint64_t below(uint64_t end) {
    state_ = state_ * 6364136223846793005 + 1442695040888963407;
    return (state_ >> 32) * end >> 32;
  }

 private:
  uint64_t state_ = 1;
};

// A free and a malloc among so many live blocks.
void hook(benchmark::State& state) {
  Random random;
  std::vector<void*> blocks(state.range());
  for (void*& block : blocks) block = std::malloc(16 + random.below(512));
  for ([[maybe_unused]] auto each : state) {
    void*& block = blocks[random.below(blocks.size())];
    std::free(block);
    block = std::malloc(16 + random.below(512));
  }
  for (void* block : blocks) std::free(block);
}
BENCHMARK(hook)->Arg(1000)->Threads(1)->Threads(2)->Threads(16)->Threads(200);
BENCHMARK(hook)->Arg(200'000)->Arg(2'000'000);

void block_index(benchmark::State& state) {
  constexpr uint64_t kSpacing = 288;
  static CellIndex cells;
  cells.set_grain(Grain::Sparse);
  cells.open();
  const uint64_t blocks = state.range();
  for (uint64_t block = 0; block < blocks; block++)
    write_block(cells.find_or_make(block * kSpacing), head_of(1), 100);
  Random random;
  for ([[maybe_unused]] auto each : state) {
    Cell* const cell = CellIndex::find_sparse(cells.leaves(), random.below(blocks) * kSpacing);
    write_block(cell, head_of(1), read_size(cell, cell->load(std::memory_order_relaxed)) ^ 1);
  }
}
BENCHMARK(block_index)->Arg(200'000)->Arg(2'000'000);

using Walk = size_t (*)(uintptr_t, std::span<uintptr_t>) noexcept;

[[gnu::noinline]] void unwinder(benchmark::State& state, Walk walk, int depth = kDepth) {
  if (depth > 0) {
    unwinder(state, walk, depth - 1);
    return benchmark::ClobberMemory();  // keeps the frame
  }
  platform::refresh_modules();
  std::array<uintptr_t, 64> pcs{};
  size_t frames = 0;
  for ([[maybe_unused]] auto each : state)
    frames = walk(reinterpret_cast<uintptr_t>(__builtin_return_address(0)), pcs);
  state.counters["frames"] = static_cast<double>(frames);
}
BENCHMARK_CAPTURE(unwinder, own, platform::capture_stack);
BENCHMARK_CAPTURE(unwinder, boost, platform::capture_stack_portably);

StackId intern_path(StackTable& table, uint64_t path) {
  std::array<FrameKey, kDepth> frames;
  for (uint32_t level = 0; level < kDepth; level++) frames[level] = {path >> level & 1, level};
  return table.intern(frames);
}

// The longest that one of `count` calls has the CPU, which bounds how long it holds a lock.
template <typename Call>
double longest_microseconds(uint64_t count, Call call) {
  const auto now = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return static_cast<double>(time.tv_sec) * 1e6 + static_cast<double>(time.tv_nsec) / 1e3;
  };
  double longest = 0;
  for (uint64_t number = 1; number <= count; number++) {
    const double start = now();
    call(number);
    longest = std::max(longest, now() - start);
  }
  return longest;
}

// Frame by frame, as for a stack that the cache in front of the table has lost.
void stack_table(benchmark::State& state) {
  const auto table = std::make_unique<StackTable>();
  state.counters["longest_insertion_us"] =
      longest_microseconds(state.range(), [&](uint64_t path) { intern_path(*table, path); });
  Random random;
  for ([[maybe_unused]] auto each : state)
    benchmark::DoNotOptimize(intern_path(*table, 1 + random.below(state.range())));
}
BENCHMARK(stack_table)->Arg(10'000)->Arg(100'000)->Iterations(500'000);

void side_table(benchmark::State& state) {
  constexpr uint64_t kSpacing = 288;
  Health health;
  ThreadState thread{};
  const auto table = std::make_unique<SideTable>(health);
  state.counters["longest_insertion_us"] =
      longest_microseconds(state.range(), [&](uint64_t block) { table->insert(thread, {block * kSpacing}); });
  Random random;
  for ([[maybe_unused]] auto each : state)
    table->insert(
        thread, table->remove(thread, (1 + random.below(state.range())) * kSpacing).value_or(BlockRecord()));
}
BENCHMARK(side_table)->Arg(100'000)->Arg(1'000'000)->Iterations(2'000'000);

}  // namespace
}  // namespace nmtx::tracker
