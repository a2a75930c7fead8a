#include "platform/os/aix/system.h"

#include <dlfcn.h>
#include <malloc.h>
#include <procinfo.h>
#include <pthread.h>
#include <sys/ldr.h>
#include <sys/thread.h>

#include <array>
#include <cstring>

// libc has these, but not every release declares them.
extern "C" {
int getargs(void* process, int process_size, char* list, int list_size);
int getevars(void* process, int process_size, char* list, int list_size);
int getpeereid(int socket, uid_t* user, gid_t* group);
}

namespace nmtx::aix::system {
namespace {

bool get_list(decltype(getargs) get, int64_t pid, std::span<char> list) {
  procentry64 process{};
  process.pi_pid = static_cast<decltype(process.pi_pid)>(pid);
  return get(&process, sizeof process, list.data(), static_cast<int>(list.size())) == 0;
}

}  // namespace

std::string root_folder() { return ""; }

bool load_query(std::span<std::byte> records) noexcept {
  return loadquery(L_GETINFO, records.data(), static_cast<unsigned>(records.size())) != -1;
}

void* library_symbol(const char* library, const char* name) noexcept {
  const int member = std::strchr(library, '(') != nullptr ? RTLD_MEMBER : 0;
  void* handle = dlopen(library, RTLD_NOW | RTLD_GLOBAL | member);
  return handle != nullptr ? dlsym(handle, name) : nullptr;
}

void* global_symbol(const char* name) noexcept { return dlsym(RTLD_DEFAULT, name); }

bool get_arguments(int64_t pid, std::span<char> list) noexcept { return get_list(getargs, pid, list); }

bool get_environment(int64_t pid, std::span<char> list) noexcept { return get_list(getevars, pid, list); }

std::optional<uid_t> peer_user(int socket) noexcept {
  uid_t user = 0;
  gid_t group = 0;
  return getpeereid(socket, &user, &group) == 0 ? std::optional(user) : std::nullopt;
}

uint64_t kernel_thread_id() noexcept { return static_cast<uint64_t>(thread_self()); }

platform::StackBounds thread_stack() noexcept {
  pthread_t self = pthread_self();
  __pthrdsinfo info{};
  std::array<char, 256> registers{};
  int size = registers.size();
  if (pthread_getthrds_np(&self, PTHRDSINFO_QUERY_ALL, &info, sizeof info, registers.data(), &size) != 0)
    return {};
  return {reinterpret_cast<uintptr_t>(info.__pi_stackaddr), reinterpret_cast<uintptr_t>(info.__pi_stackend)};
}

platform::AllocatorTotals malloc_totals() noexcept {
  const struct mallinfo info = mallinfo();
  return {.in_use_bytes = static_cast<int64_t>(info.uordblks + info.usmblks),
          .free_bytes = static_cast<int64_t>(info.fordblks + info.fsmblks)};
}

bool disclaim_free_memory() noexcept { return mallopt(M_DISCLAIM, 0) == 0; }

}  // namespace nmtx::aix::system
