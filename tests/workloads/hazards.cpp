// Things that hosts do, and that have crashed or hung other trackers. For programs/host.c to call.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdlib>
#include <string>
#include <thread>

#include "host_work.h"

namespace {

void run_on_thread(size_t stack_size, void* (*routine)(void*)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::max<size_t>(stack_size, PTHREAD_STACK_MIN));
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, routine, nullptr) != 0) std::abort();
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace

extern "C" long reload_while_others_allocate(const char* path) {
  const Background others(3, churn);
  long loads = 0;
  for (int i = 0; i < 100; i++) loads += use_library(path);
  return loads;
}

extern "C" long allocate_under_the_loaders_lock(const char* path) {
  const Background allocating(2, churn);
  const Background loading(1, [=] { use_library(path); });
  long visits = 0;
  for (int i = 0; i < 300; i++) {
    visits += dl_iterate_phdr(
        [](dl_phdr_info*, size_t, void*) {
          churn();
          return 1;
        },
        nullptr);
  }
  return visits;
}

// Leaves one block of 100 bytes, allocated with 16 KiB of a 64 KiB stack to spare.
extern "C" long allocate_on_a_small_stack(const char* /*unused*/) {
  run_on_thread(64 << 10, [](void*) {
    std::array<char, 40 << 10> used;
    kept(used.data());
    munmap(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    void* const block = kept(operator new(100));
    kept(used.data());
    return block;
  });
  return 0;
}

// Leaves a block of 10 bytes for each round of destructors of each of 50 threads, and returns their number.
extern "C" long allocate_in_tls_destructors(const char* /*unused*/) {
  static pthread_key_t key;
  static std::atomic<long> left{0};
  pthread_key_create(&key, [](void* value) {
    for (int i = 0; i < 50; i++) churn();
    left += kept(malloc(10)) != nullptr ? 1 : 0;
    pthread_setspecific(key, value);
  });
  for (int i = 0; i < 50; i++) {
    run_on_thread(1 << 20, [](void*) -> void* {
      for (int calls = 0; calls < 50; calls++) churn();
      pthread_setspecific(key, &key);
      pthread_exit(nullptr);
    });
  }
  return left;
}

extern "C" long exit_while_others_allocate(const char* /*unused*/) {
  for (int i = 0; i < 3; i++) {
    std::thread([] {
      while (true) churn();
    }).detach();
  }
  std::atexit(churn);
  for (int i = 0; i < 1000; i++) churn();
  std::exit(7);
}

// Returns how many of 50 children ended well. What they leak must not reach the parent's counts.
extern "C" long fork_while_others_allocate(const char* /*unused*/) {
  const Background others(3, churn);
  long well = 0;
  for (int i = 0; i < 50; i++) {
    const pid_t child = fork();
    if (child == 0) {
      churn();
      kept(malloc(1000));
      std::exit(mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ? 1 : 0);
    }
    int status = -1;
    well += waitpid(child, &status, 0) == child && status == 0 ? 1 : 0;
  }
  return well;
}

// By its bare name, which only this library's own RUNPATH can resolve.
extern "C" long open_sibling(const char* name) { return kept(dlopen(name, RTLD_NOW)) != nullptr ? 1 : 0; }
