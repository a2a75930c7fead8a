// The native half of Stress.java. It keeps its own counts, and allocates nothing that is not in them.
#include <jni.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

namespace {

enum class Form : uint32_t { Malloc, New, Mapping };

// The start of each block.
struct Block {
  uint32_t size;
  Form form;
};

struct Tally {
  int64_t blocks = 0;
  int64_t bytes = 0;
};

// Blocks wait here until some other thread frees them.
std::array<std::atomic<Block*>, 1 << 14> shelf;
std::atomic<int64_t> allocated_blocks;
std::atomic<int64_t> allocated_bytes;

void release(Block* block) {
  if (block == nullptr) return;
  switch (block->form) {
    case Form::Malloc:
      return free(block);
    case Form::New:
      return operator delete(block, block->size);
    case Form::Mapping:
      munmap(block, block->size);
  }
}

Block* label(void* memory, uint32_t size, Form form) {
  if (memory == nullptr || memory == MAP_FAILED) std::abort();
  return new (memory) Block{size, form};
}

Block* map_pages(uint32_t pages) {
  const uint32_t size = pages * getpagesize();
  return label(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size,
               Form::Mapping);
}

Block* replace(Block* old, uint64_t dice, Tally& tally) {
  const bool large = (dice >> 8) % 4096 == 0;  // some of these pass glibc's threshold for mmap
  const auto size = static_cast<uint32_t>(sizeof(Block) + (dice >> 20) % (large ? 1 << 18 : 1 << 9));
  tally.blocks++;
  tally.bytes += size;
  const uint64_t choice = dice % 256;
  if (choice < 8 && old != nullptr && old->form == Form::Malloc) {
    return label(realloc(old, size), size, Form::Malloc);
  }
  release(old);
  if (choice < 16) return label(calloc(1, size), size, Form::Malloc);
  if (choice < 48) return label(operator new(size), size, Form::New);
  if (choice > 48) return label(malloc(size), size, Form::Malloc);
  void* aligned = nullptr;
  return label(posix_memalign(&aligned, 64, size) == 0 ? aligned : nullptr, size, Form::Malloc);
}

}  // namespace

extern "C" JNIEXPORT void JNICALL Java_Stress_allocate(JNIEnv* /*env*/, jclass /*type*/, jint count,
                                                       jlong seed) {
  auto state = static_cast<uint64_t>(seed);
  const auto roll = [&state] {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state >> 20;
  };
  std::array<Block*, 32> own{};
  Tally tally;
  for (jint i = 0; i < count; i++) {
    Block*& block = own[i % own.size()];
    block = replace(block, roll(), tally);
  }
  for (Block* block : own) release(shelf[roll() % shelf.size()].exchange(block));
  if (roll() % 8 == 0) release(shelf[roll() % shelf.size()].exchange(map_pages(1 + roll() % 16)));
  allocated_blocks += tally.blocks;
  allocated_bytes += tally.bytes;
}

extern "C" JNIEXPORT jlongArray JNICALL Java_Stress_counts(JNIEnv* env, jclass /*type*/) {
  Tally live;
  int64_t mapped_bytes = 0;
  for (const Block* block : shelf) {
    if (block == nullptr) continue;
    live.blocks += block->form == Form::Mapping ? 0 : 1;
    (block->form == Form::Mapping ? mapped_bytes : live.bytes) += block->size;
  }
  const std::array<jlong, 5> counts{allocated_blocks, allocated_bytes, live.blocks, live.bytes, mapped_bytes};
  jlongArray result = env->NewLongArray(counts.size());
  if (result != nullptr) env->SetLongArrayRegion(result, 0, counts.size(), counts.data());
  return result;
}

extern "C" JNIEXPORT void JNICALL Java_Stress_releaseAll(JNIEnv* /*env*/, jclass /*type*/) {
  for (std::atomic<Block*>& place : shelf) release(place.exchange(nullptr));
}

// Linux gives each thread a priority of its own.
extern "C" JNIEXPORT void JNICALL Java_Stress_lowerPriority(JNIEnv* /*env*/, jclass /*type*/) {
  setpriority(PRIO_PROCESS, 0, PRIO_MAX);
}
