// pthread_create. A thread's stack is mapped inside the C library, so the thread itself has to tell of it.
#include <pthread.h>

#include <memory>
#include <new>

#include "platform/alternate_stack.h"
#include "platform/stack.h"
#include "src/hooks/originals.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::hooks {
namespace {

using Routine = void* (*)(void*);

int (*original)(pthread_t*, const pthread_attr_t*, Routine, void*) = nullptr;

struct Start {
  Routine routine;
  void* argument;
  tracker::ThreadOrigin origin;
};

struct Work {
  Routine routine;
  void* argument;
};

Work begin_thread(void* record) {
  const platform::SignalsDeferred once_for_all_locks;
  const std::unique_ptr<Start> start(static_cast<Start*>(record));
  tracker::process_tracker().threads().add(tracker::this_thread, start->origin);
  return {start->routine, start->argument};
}

// It holds nothing that needs cleaning up, since pthread_exit unwinds with the host's C++ runtime.
void* run_thread(void* record) {
  const Work work = begin_thread(record);
  return work.routine(work.argument);
}

// Null if the thread is not to be counted.
[[gnu::noinline]] Start* prepare_start(Routine routine, void* argument, uintptr_t pc) {
  if (tracker::process_tracker().tables().runs.for_allocations_of(tracker::this_thread) == nullptr)
    return nullptr;
  const platform::StackCursor cursor = platform::caller_cursor();
  return platform::on_alternate_stack([&] {
    const auto origin = tracker::process_tracker().threads().describe_start(tracker::this_thread, cursor, pc);
    Start* const start = origin ? new (std::nothrow) Start{routine, argument, *origin} : nullptr;
    if (origin && start == nullptr) tracker::process_tracker().health().count(tracker::Event::LostRegion);
    return start;
  });
}

int pthread_create_hook(pthread_t* thread, const pthread_attr_t* attributes, Routine routine,
                        void* argument) {
  Start* const start = prepare_start(routine, argument, caller_pc());
  if (start == nullptr) return original(thread, attributes, routine, argument);
  const int error = original(thread, attributes, run_thread, start);
  if (error != 0) delete start;
  return error;
}

}  // namespace

void add_thread_hooks(HookList& list) {
  list.add(platform::bound_function, "pthread_create", original, pthread_create_hook);
}

}  // namespace nmtx::hooks
