// Calls the hooked functions on stacks whose size the tracker cannot know. Each function returns how many
// bytes of that stack were written.
#include <pthread.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>

#include "host_work.h"

namespace {

constexpr size_t kStackBytes = 32 << 10;
constexpr char kUnused = 0x5a;

// `kCopy` makes the callers new to the tracker, so that it takes its longest ways.
template <int kCopy>
[[gnu::noinline]] void call_each_function() {
  for (int i = 0; i < 1000; i++) {
    free(kept(realloc(kept(malloc(4000 + kCopy)), 50000)));
    operator delete(kept(operator new(24)));
  }
  map_and_unmap();
  kept(malloc(8 << 20));
}

void* do_nothing(void* /*unused*/) { return nullptr; }

void start_a_thread() {
  pthread_t thread{};
  pthread_create(&thread, nullptr, do_nothing, nullptr);
  pthread_join(thread, nullptr);
}

template <typename Run>
long bytes_used(std::span<char> stack, Run run) {
  // Lazy binding takes kilobytes of stack.
  call_each_function<0>();
  start_a_thread();
  std::ranges::fill(stack, kUnused);
  run();
  return stack.end() - std::ranges::find_if(stack, [](char byte) { return byte != kUnused; });
}

long bytes_used_by_coroutine(std::span<char> stack, void (*body)()) {
  return bytes_used(stack, [&] {
    ucontext_t caller;
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, body, 0);
    swapcontext(&caller, &coroutine);
  });
}

alignas(16) std::array<char, kStackBytes> static_stack;

}  // namespace

extern "C" long in_a_coroutine(const char* /*unused*/) {
  return bytes_used_by_coroutine(static_stack, call_each_function<1>);
}

extern "C" long starting_a_thread_in_a_coroutine(const char* /*unused*/) {
  return bytes_used_by_coroutine(static_stack, start_a_thread);
}

extern "C" long in_a_coroutine_within_the_threads_stack(const char* /*unused*/) {
  alignas(16) std::array<char, kStackBytes> stack;
  return bytes_used_by_coroutine(stack, call_each_function<2>);
}

extern "C" long on_a_signal_stack(const char* /*unused*/) {
  const stack_t stack{.ss_sp = static_stack.data(), .ss_flags = 0, .ss_size = static_stack.size()};
  struct sigaction action {};
  action.sa_handler = [](int) { call_each_function<3>(); };
  action.sa_flags = SA_ONSTACK;
  sigaltstack(&stack, nullptr);
  sigaction(SIGUSR1, &action, nullptr);
  return bytes_used(static_stack, [] { std::raise(SIGUSR1); });
}
