// Forks whose children go on to use what a child may. Each function returns how many children got through
// before the first that did not.
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <clocale>
#include <csignal>
#include <mutex>

#include "../../src/os/include/nmtx/api.h"
#include "host_work.h"

namespace {

constexpr long kChildren = 300;

template <typename Work>
long children_that_get_through(Work work, pid_t (*make)() = fork) {
  long children = 0;
  while (children < kChildren && child_gets_through(work, make)) children++;
  return children;
}

const nmtx_api_table& api() {
  return *reinterpret_cast<decltype(&nmtx_api)>(dlsym(RTLD_DEFAULT, "nmtx_api"))();
}

std::mutex hosts_lock;
std::atomic<bool> fork_wants_lock{false};

void ignore_text(void* /*context*/, const char* /*text*/, size_t /*length*/) {}

}  // namespace

// The child only counts a reference to libc up and down, which is safe untracked.
extern "C" long beside_a_loading_thread(const char* path) {
  const Background loading(1, [=] { dlclose(dlopen(path, RTLD_NOW)); });
  return children_that_get_through([] { dlclose(dlopen("libc.so.6", RTLD_NOW)); });
}

extern "C" long lock_around_forks(const char* /*unused*/) {
  const auto lock = [] {
    fork_wants_lock = true;
    hosts_lock.lock();
  };
  const auto unlock = [] { hosts_lock.unlock(); };
  return pthread_atfork(lock, unlock, unlock);
}

// Returns how often the loading thread slept.
extern "C" long load_while_a_fork_waits(const char* path) {
  std::unique_lock lock(hosts_lock);
  std::thread forking([] { child_gets_through([] {}); });
  while (!fork_wants_lock) std::this_thread::yield();
  rusage before{};
  rusage after{};
  getrusage(RUSAGE_THREAD, &before);
  use_library(path);
  getrusage(RUSAGE_THREAD, &after);
  lock.unlock();
  forking.join();
  return after.ru_nvcsw - before.ru_nvcsw;
}

// A program with one thread may do anything in its child, whatever the tracker's threads were doing.
extern "C" long from_the_only_thread(const char* path) {
  return children_that_get_through([=] {
    if (use_library(path) == 0 || std::setlocale(LC_ALL, "C.UTF-8") == nullptr) _exit(1);
    churn();
    map_and_unmap();
    std::thread(churn).join();
  });
}

extern "C" long without_forks_handlers(const char* /*unused*/) {
  const auto clone = [] { return static_cast<pid_t>(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)); };
  return children_that_get_through(
      [] {
        for (int i = 0; i < 100; i++) kept(operator new(40000));
      },
      clone);
}

extern "C" long into_the_trackers_api(const char* /*unused*/) {
  const nmtx_api_table& table = api();
  const Background asking(1, [&] { table.execute("help", ignore_text, nullptr); });
  return children_that_get_through([&] {
    table.restore_scope(table.enter_scope("in a child", 10));
    table.intern_category("in a child");
    nmtx_address_info info{};
    table.dladdr(reinterpret_cast<void*>(&into_the_trackers_api), &info);
    std::array<char, 64> name{};
    table.function_name(reinterpret_cast<void*>(&into_the_trackers_api), name.data(), name.size(), nullptr);
    table.for_each_mapping([](void*, const nmtx_mapping*) { return false; }, nullptr);
    if (table.execute("summary", ignore_text, nullptr) != 1 || table.start("", ignore_text, nullptr) != 1)
      _exit(1);
  });
}
