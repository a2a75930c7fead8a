// pthread_create. A thread's stack is mapped inside the C library, so the thread itself has to tell of it.
#include <pthread.h>

#include <new>

#include "platform/alternate_stack.h"
#include "platform/stack.h"
#include "src/intercept/originals.h"
#include "src/track/health.h"
#include "src/track/run.h"
#include "src/track/thread_registry.h"

namespace nmtx::intercept {
namespace {

using Routine = void* (*)(void*);

int (*original)(pthread_t*, const pthread_attr_t*, Routine, void*) = nullptr;

struct Start {
  Routine routine;
  void* argument;
  track::ThreadOrigin origin;
};

Start begin_thread(void* record) {
  const platform::SignalsDeferred once_for_all_locks;
  const Start start = *static_cast<Start*>(record);
  delete static_cast<Start*>(record);
  track::book_current_thread(start.origin);
  return start;
}

// It holds nothing that needs cleaning up, since pthread_exit unwinds with the host's C++ runtime.
void* run_thread(void* record) {
  const Start start = begin_thread(record);
  return start.routine(start.argument);
}

// Null if the thread is not to be counted.
[[gnu::noinline]] Start* prepare_start(Routine routine, void* argument, uintptr_t pc) {
  if (track::counting_run() == nullptr) return nullptr;
  const platform::StackCursor cursor = platform::caller_cursor();
  return platform::on_alternate_stack([&] {
    const auto origin = track::describe_thread_start(cursor, pc);
    Start* const start = origin ? new (std::nothrow) Start{routine, argument, *origin} : nullptr;
    if (origin && start == nullptr) track::count(track::Event::LostRegion);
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

}  // namespace nmtx::intercept
