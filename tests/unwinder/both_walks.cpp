// Preloaded, it walks the stack of every malloc with the tracker's unwinder and with Boost.Stacktrace, and
// prints at exit how they compared.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <set>
#include <utility>

#include "platform/base/immortal.h"
#include "platform/modules.h"
#include "platform/stack.h"

extern "C" void* __libc_malloc(size_t size);  // NOLINT(bugprone-reserved-identifier)

namespace {

using namespace nmtx::platform;

constinit std::atomic<bool> ready{false};
[[gnu::tls_model("initial-exec")]] constinit thread_local bool walking = false;

struct Findings {
  std::mutex mutex;
  size_t same = 0;
  size_t different = 0;
  size_t cut_short = 0;
  std::set<uintptr_t> frames;
};

[[gnu::noinline]] void compare_walks(uintptr_t caller) {
  constexpr size_t kDepth = 64;
  std::array<uintptr_t, kDepth> own{};
  std::array<uintptr_t, 2 * kDepth> boost{};
  StackCursor last = caller_cursor();
  const std::span own_pcs(own.data(), capture_stack_from(last, caller, own));
  const std::span boost_pcs(boost.data(), std::min(capture_stack_portably(caller, boost), kDepth));

  auto& findings = nmtx::base::immortal<Findings>();
  const std::lock_guard lock(findings.mutex);
  if (last.pc == 0) {
    findings.cut_short++;
  } else {
    (std::ranges::equal(own_pcs, boost_pcs) ? findings.same : findings.different)++;
    findings.frames.insert(own_pcs.begin(), own_pcs.end());
  }
}

[[gnu::constructor]] void begin() {
  refresh_modules();
  ready = true;
}

[[gnu::destructor]] void report() {
  ready = false;
  auto& findings = nmtx::base::immortal<Findings>();
  const std::lock_guard lock(findings.mutex);
  std::printf("WALKS same=%zu different=%zu cut_short=%zu\n", findings.same, findings.different,
              findings.cut_short);
  for (const uintptr_t pc : findings.frames) {
    if (const Module* module = module_at(pc - 1))
      std::printf("FRAME %.*s\n", static_cast<int>(module->name.size()), module->name.data());
  }
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void* malloc(size_t size) noexcept {
  if (ready && !std::exchange(walking, true)) {
    compare_walks(reinterpret_cast<uintptr_t>(__builtin_return_address(0)));
    walking = false;
  }
  return __libc_malloc(size);
}
