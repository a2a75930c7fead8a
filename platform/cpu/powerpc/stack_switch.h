// Part of platform/os/posix/alternate_stack.cpp. PowerPC's three calling conventions are left to the C
// library.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <new>
#include <span>

#include "platform/thread_storage.h"

namespace nmtx::platform {

inline void call_on_stack(std::span<std::byte> stack, void (*function)(void*), void* context) noexcept {
  struct Call {
    ucontext_t caller;
    ucontext_t callee;
    void (*function)(void*);
    void* context;
  };
  // makecontext passes only ints.
  [[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] static constinit thread_local Call* current = nullptr;

  // Contexts take kilobytes, so they lie at the top of the new stack.
  const size_t room = stack.size() - sizeof(Call);
  Call* const call = current = new (stack.data() + room) Call;
  call->function = function;
  call->context = context;
  getcontext(&call->callee);
  call->callee.uc_stack.ss_sp = stack.data();
  call->callee.uc_stack.ss_size = room;
  call->callee.uc_link = &call->caller;
  void (*const start)() = [] { current->function(current->context); };
  makecontext(&call->callee, start, 0);
  swapcontext(&call->caller, &call->callee);
}

}  // namespace nmtx::platform
