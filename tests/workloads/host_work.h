// What the libraries that programs/host.c calls have in common.
#pragma once

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <thread>
#include <vector>

inline void* kept(void* block) {
  asm volatile("" : "+r"(block));
  return block;
}

inline void churn() {
  for (const size_t size : {24, 300, 5000, 70000}) free(kept(malloc(size)));
}

// Runs `work` again and again on threads of its own, until it is destroyed.
class Background {
 public:
  template <typename Work>
  Background(int threads, Work work) {
    for (int i = 0; i < threads; i++) {
      threads_.emplace_back([this, work] {
        while (!done_) work();
      });
    }
  }
  ~Background() {
    done_ = true;
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  std::atomic<bool> done_{false};
  std::vector<std::thread> threads_;
};

inline long use_library(const char* path) {
  using Function = long(const char*);
  void* library = dlopen(path, RTLD_LAZY);
  if (library == nullptr) return 0;
  reinterpret_cast<Function*>(dlsym(library, "keep"))("malloc");
  reinterpret_cast<Function*>(dlsym(library, "release"))("");
  return dlclose(library) == 0 ? 1 : 0;
}

inline void* map_page() {
  return mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

inline void map_and_unmap() {
  void* const page = map_page();
  mprotect(page, getpagesize(), PROT_READ);
  munmap(page, getpagesize());
}

// Whether a child that `make` forks gets through `work`. Only a hang should reach the alarm.
template <typename Work>
bool child_gets_through(Work work, pid_t (*make)() = fork) {
  const pid_t child = make();
  if (child == 0) {
    alarm(60);
    work();
    _exit(0);
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status == 0;
}
