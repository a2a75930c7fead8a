// Threads that come and go, and each at random allocate, map, fork, load a library, send signals and ask the
// tracker for reports. The seed fixes what each thread does.
#include <pthread.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <random>

#include "../../src/os/include/nmtx/api.h"
#include "host_work.h"

namespace {

constexpr int kThreadsAtOnce = 4;
constexpr int kStepsInALife = 150;

std::array<char, 4096> library_path;
std::atomic<long> blocks_kept{0};
std::atomic<long> bytes_kept{0};
std::atomic<long> pages_kept{0};
std::atomic<long> failures{0};
std::array<std::atomic<void*>, 256> shelf;  // for another thread to free

void on_signal(int /*signal*/) {
  const int error = errno;
  map_and_unmap();
  errno = error;
}

void report(std::mt19937& random) {
  constexpr std::array kCommands = {"summary", "detail", "resident", "diagnose", "statistics", "baseline"};
  const nmtx_api_table& api = *reinterpret_cast<decltype(&nmtx_api)>(dlsym(RTLD_DEFAULT, "nmtx_api"))();
  const nmtx_text_sink ignore = [](void*, const char*, size_t) {};
  if (api.execute(kCommands[random() % kCommands.size()], ignore, nullptr) != 0) failures++;
}

void in_a_child() {
  churn();
  map_and_unmap();
  dlclose(dlopen("libc.so.6", RTLD_NOW));
}

[[gnu::noinline]] void step(std::mt19937& random, bool may_fork) {
  const unsigned choice = random() % 200;
  const size_t size = 1 + random() % (random() % 8 == 0 ? 100'000 : 500);
  if (choice == 0) {
    report(random);
  } else if (choice < 3) {
    if (may_fork && !child_gets_through(in_a_child)) failures++;
  } else if (choice < 6) {
    static std::mutex library_is_for_one_thread;
    const std::lock_guard lock(library_is_for_one_thread);
    if (use_library(library_path.data()) == 0) failures++;
  } else if (choice < 10) {
    if (map_page() != MAP_FAILED) pages_kept++;
  } else if (choice < 15) {
    kept(malloc(size));
    blocks_kept++;
    bytes_kept += static_cast<long>(size);
  } else if (choice < 40) {
    map_and_unmap();
  } else {
    std::atomic<void*>& slot = shelf[random() % shelf.size()];
    free(slot.exchange(realloc(slot.exchange(nullptr), size)));
  }
}

struct Life {
  pthread_t thread;
  unsigned seed;
  bool may_fork;
  std::atomic<bool> is_ending;
};

void* live(void* argument) {
  Life& life = *static_cast<Life*>(argument);
  std::mt19937 random(life.seed);
  for (int i = 0; i < kStepsInALife; i++) step(random, life.may_fork);
  life.is_ending = true;
  if (random() % 2 == 0) pthread_exit(nullptr);
  return nullptr;
}

}  // namespace

// Takes "SEED LIVES INTERRUPTS LIBRARY", where INTERRUPTS is 1 for forks and signals, or 0. Returns the
// number of steps that failed.
extern "C" long mix(const char* text) {
  unsigned seed = 0;
  int lives = 0;
  int interrupts = 0;
  if (std::sscanf(text, "%u %d %d %4095s", &seed, &lives, &interrupts, library_path.data()) != 4) return -1;
  std::signal(SIGUSR1, on_signal);
  std::mt19937 random(seed);
  std::array<Life, kThreadsAtOnce> running{};
  const auto begin = [&](Life& life) {
    life.seed = random();
    life.may_fork = interrupts != 0;
    life.is_ending = false;
    pthread_create(&life.thread, nullptr, live, &life);
  };
  for (Life& life : running) begin(life);
  while (lives > 0) {
    for (Life& life : running) {
      // The last signal meets the thread on its way out.
      const bool is_ending = life.is_ending;
      if (interrupts != 0) pthread_kill(life.thread, SIGUSR1);
      if (!is_ending) continue;
      pthread_join(life.thread, nullptr);
      begin(life);
      lives--;
    }
    usleep(100);
  }
  for (Life& life : running) pthread_join(life.thread, nullptr);
  for (std::atomic<void*>& slot : shelf) free(slot.exchange(nullptr));
  return failures;
}

extern "C" long malloc_blocks(const char* /*unused*/) { return blocks_kept; }
extern "C" long malloc_bytes(const char* /*unused*/) { return bytes_kept; }
extern "C" long mapped_bytes(const char* /*unused*/) { return pages_kept * getpagesize(); }
