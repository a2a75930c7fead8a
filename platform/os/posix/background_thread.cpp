#include <pthread.h>

#include <atomic>
#include <memory>

#include "platform/signals.h"
#include "platform/threads.h"

namespace nmtx::platform {
namespace {

// The host's default may be too small for the demangler.
constexpr size_t kStackSize = size_t{2} << 20;

constinit std::atomic<int64_t> begun = 0;
constinit std::atomic<int64_t> ended = 0;

struct Start {
  const char* name;
  std::function<void()> body;
};

void* run(void* argument) {
  defer_signals();  // for good, which spares every lock its system calls
  const std::unique_ptr<Start> start(static_cast<Start*>(argument));
  name_current_thread(start->name);
  begun++;
  try {
    start->body();
  } catch (...) {
    // Losing one of the tracker's threads is better than losing the host.
  }
  ended++;
  return nullptr;
}

}  // namespace

BackgroundThreads background_threads() noexcept { return {begun, ended}; }

bool start_background_thread(const char* name, std::function<void()> body) noexcept {
  auto* start = new (std::nothrow) Start{name, std::move(body)};
  if (start == nullptr) return false;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, kStackSize);

  const SignalsDeferred inherited;
  pthread_t thread;
  const bool started = pthread_create(&thread, &attributes, run, start) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) delete start;
  return started;
}

}  // namespace nmtx::platform
