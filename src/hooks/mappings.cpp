// mmap and its relatives.
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "platform/alternate_stack.h"
#include "platform/base/saved_errno.h"
#include "platform/stack.h"
#include "src/allocators/drivers.h"
#include "src/hooks/originals.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::hooks {
namespace {

using platform::on_alternate_stack;
using Unmapping = tracker::Mappings::Unmapping;

tracker::Mappings& mappings() { return tracker::process_tracker().mappings(); }

constinit struct Originals {
  void* (*mmap)(void*, size_t, int, int, int, off_t);
  void* (*mmap64)(void*, size_t, int, int, int, off_t);
  int (*munmap)(void*, size_t);
  int (*mprotect)(void*, size_t, int);
  void* (*mremap)(void*, size_t, size_t, int, ...);
  void* (*shmat)(int, const void*, int);
  int (*shmdt)(const void*);
} bound{}, of_libc{};

constinit const platform::Module* allocator = nullptr;

uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// The pid also tells a child of vfork. Asking for it costs little beside these calls.
bool passes_through() { return getpid() != tracker::process_tracker().tables().runs.pid; }

[[gnu::noinline]] void note_mapping(const tracker::Mapping& mapping, uintptr_t pc) {
  const platform::StackCursor cursor = platform::caller_cursor();
  on_alternate_stack([&] { mappings().add(tracker::this_thread, mapping, cursor, pc); });
}

template <Originals& kOriginal, auto kFunction>
void* mmap_hook(void* hint, size_t length, int protection, int flags, int file, off_t offset) {
  void* const start = (kOriginal.*kFunction)(hint, length, protection, flags, file, offset);
  if (start == MAP_FAILED || passes_through()) return start;
  const uintptr_t pc = caller_pc();
  note_mapping({.start = address_of(start),
                .length = length,
                .committed = protection != PROT_NONE,
                .file_backed = (flags & MAP_ANONYMOUS) == 0,
                .fixed = (flags & MAP_FIXED) != 0,
                .for_allocator = allocator != nullptr && allocator->start <= pc && pc < allocator->end},
               pc);
  return start;
}

template <typename Call>
int unmap(const void* start, size_t length, Call call) {
  const Unmapping unmapping(mappings(), address_of(start), length);
  const int result = call();
  if (result != 0) unmapping.restore();
  return result;
}

template <Originals& kOriginal>
int munmap_hook(void* start, size_t length) {
  const auto call = [&] { return kOriginal.munmap(start, length); };
  return passes_through() ? call() : on_alternate_stack([&] { return unmap(start, length, call); });
}

int mprotect_hook(void* start, size_t length, int protection) {
  const int result = bound.mprotect(start, length, protection);
  if (result == 0 && !passes_through())
    on_alternate_stack([&] {
      mappings().protect(tracker::this_thread, address_of(start), length, protection != PROT_NONE);
    });
  return result;
}

// Linux alone has it. `target` is read only under the flags that give it.
template <Originals& kOriginal>
void* mremap_hook(void* start, size_t length, size_t new_length, int flags, void* target) {
  constexpr int kKeepOldMapping = 4;
  if (passes_through()) return kOriginal.mremap(start, length, new_length, flags, target);
  return on_alternate_stack([&] {
    const Unmapping unmapping(mappings(), address_of(start), length);
    void* const moved = kOriginal.mremap(start, length, new_length, flags, target);
    if (moved == MAP_FAILED || (flags & kKeepOldMapping) != 0) unmapping.restore();
    if (moved != MAP_FAILED) unmapping.moved_to(address_of(moved), new_length);
    return moved;
  });
}

void* shmat_hook(int segment, const void* hint, int flags) {
  void* const start = bound.shmat(segment, hint, flags);
  if (start == MAP_FAILED || passes_through()) return start;
  const base::SavedErrno saved;
  if (shmid_ds status{}; shmctl(segment, IPC_STAT, &status) == 0) {
    note_mapping({.start = address_of(start), .length = status.shm_segsz, .committed = true}, caller_pc());
  } else {
    tracker::process_tracker().health().count(tracker::Event::LostRegion);
  }
  return start;
}

int shmdt_hook(const void* start) {
  const auto call = [&] { return bound.shmdt(start); };
  if (passes_through()) return call();
  return on_alternate_stack([&] { return unmap(start, mappings().length_at(address_of(start)), call); });
}

template <Originals& kOriginal, typename Find>
void add_replaceable(HookList& list, Find find) {
  list.add(find, "mmap", kOriginal.mmap, mmap_hook<kOriginal, &Originals::mmap>);
  list.add(find, "mmap64", kOriginal.mmap64, mmap_hook<kOriginal, &Originals::mmap64>);
  list.add(find, "munmap", kOriginal.munmap, munmap_hook<kOriginal>);
  list.add(find, "mremap", kOriginal.mremap, mremap_hook<kOriginal>);
}

}  // namespace

void add_mapping_hooks(HookList& list) {
  allocator = allocators::preloaded_module();
  const auto find = platform::bound_function;
  add_replaceable<bound>(list, find);
  // tcmalloc brings its own, which make the system calls themselves. The C library's stay within reach.
  if (allocator != nullptr && platform::module_at(platform::code_address(find("mmap"))) == allocator)
    add_replaceable<of_libc>(list, platform::libc_function);
  list.add(find, "mprotect", bound.mprotect, mprotect_hook);
  list.add(find, "shmat", bound.shmat, shmat_hook);
  list.add(find, "shmdt", bound.shmdt, shmdt_hook);
}

}  // namespace nmtx::hooks
