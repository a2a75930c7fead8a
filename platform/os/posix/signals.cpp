#include "platform/signals.h"

#include <pthread.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "platform/thread_storage.h"

namespace nmtx::platform {
namespace {

struct Deferral {
  int depth;
  // Only the signals that exist: glibc's sigset_t has room for 1,024, and this storage is scarce.
  std::array<char, std::min<size_t>(NSIG / 8, sizeof(sigset_t))> mask_before;
};

[[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] constinit thread_local Deferral deferral{};

[[gnu::noinline]] void block_signals() {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  std::memcpy(deferral.mask_before.data(), &before, deferral.mask_before.size());
}

[[gnu::noinline]] void restore_mask() {
  sigset_t before;
  sigemptyset(&before);
  std::memcpy(&before, deferral.mask_before.data(), deferral.mask_before.size());
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

// The depth is above 0 only while signals are blocked, so a handler always finds it right.
void set_deferral_depth(int depth) {
  if (deferral.depth == 0 && depth != 0) block_signals();
  const bool ends = deferral.depth != 0 && depth == 0;
  deferral.depth = depth;
  if (ends) restore_mask();
}

}  // namespace

void defer_signals() noexcept { set_deferral_depth(deferral.depth + 1); }
void resume_signals() noexcept { set_deferral_depth(deferral.depth - 1); }

SignalsResumed::SignalsResumed() noexcept : depth_(deferral.depth) { set_deferral_depth(0); }
SignalsResumed::~SignalsResumed() { set_deferral_depth(depth_); }

}  // namespace nmtx::platform
