#include "platform/alternate_stack.h"

#include <array>
#include <atomic>
#include <span>

#include "platform/base/pages.h"
#include "platform/base/saved_errno.h"
#include "platform/signals.h"
#include "platform/thread_storage.h"

// The build puts one CPU's folder on the include path. Its stack_switch.h defines
//   void call_on_stack(std::span<std::byte> stack, void (*function)(void*), void* context) noexcept;
#include "stack_switch.h"

namespace nmtx::platform {
namespace {

// Only what is used becomes resident. The rest is for a JVM's crash report, should a fault come here.
constexpr size_t kAlternateStackBytes = size_t{256} << 10;

struct AlternateStack {
  std::atomic<bool> taken{false};
  std::byte* low = nullptr;  // mapped by the first thread to take it
};

// The first free one is taken, so only as many are mapped as threads have needed at once.
constinit std::array<AlternateStack, 1024> alternate_stacks{};

[[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] constinit thread_local bool is_on_alternate_stack = false;

[[gnu::noinline]] std::byte* map_stack_above_guard() {
  const base::SavedErrno saved;
  auto* const guard = static_cast<std::byte*>(base::map_pages(base::page_size() + kAlternateStackBytes));
  if (guard == nullptr) return nullptr;
  base::forbid_pages(guard, base::page_size());
  return guard + base::page_size();
}

AlternateStack* take_alternate_stack() {
  for (AlternateStack& stack : alternate_stacks) {
    if (stack.taken || stack.taken.exchange(true)) continue;
    if (stack.low == nullptr) stack.low = map_stack_above_guard();
    if (stack.low != nullptr) return &stack;
    stack.taken = false;
    break;
  }
  return nullptr;
}

}  // namespace

void call_on_alternate_stack(void (*function)(void*), void* context) noexcept {
  if (is_on_alternate_stack) return function(context);
  const SignalsDeferred deferred;
  AlternateStack* const stack = take_alternate_stack();
  if (stack == nullptr) return function(context);
  is_on_alternate_stack = true;
  call_on_stack({stack->low, kAlternateStackBytes}, function, context);
  is_on_alternate_stack = false;
  stack->taken = false;
}

}  // namespace nmtx::platform
