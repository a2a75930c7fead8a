// The lock for whatever a hook can reach. No signal handler runs on a thread that holds one, so a handler
// cannot wait for its own thread, nor suspend the holder or jump out of it while others wait.
#pragma once

#include <mutex>

#include "platform/thread_storage.h"

namespace nmtx::base {

class Mutex {
 public:
  void lock() noexcept;
  void unlock() noexcept;

 private:
  std::mutex mutex_;
};

// The same protection, for a stretch in which the C++ runtime holds a lock.
class CriticalSection {
 public:
  CriticalSection() noexcept;
  ~CriticalSection();
  CriticalSection(const CriticalSection&) = delete;
  CriticalSection& operator=(const CriticalSection&) = delete;
};

// Until this is called no hook does any work, so locks spare themselves the system calls.
void defer_signals_under_locks() noexcept;

// Those that the calling thread holds. A hook finds one only under the handler of a fault.
[[gnu::tls_model(NMTX_HOOK_TLS_MODEL)]] extern constinit thread_local int locks_held;

// True in a forked child if one of the parent's threads held a lock at the fork. Nothing may be locked or
// allocated then, since that thread is gone.
bool lock_was_inherited() noexcept;

}  // namespace nmtx::base
