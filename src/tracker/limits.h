// MallocLimit: ceilings on the live malloc bytes of the process, a category or an owner.
//
// A limit is judged against the published figures, and no thread's fast path is given more than the room that
// is left. So it is exact for one thread, and each other thread can move it by up to kPublishStep either way.
// Threads that ask at the same moment do not see each other's requests, so `oom` may grant one to each.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <span>
#include <string_view>

#include "src/model/settings.h"

namespace nmtx::tracker {

// One bit for each limit that an account counts towards.
using LimitSet = uint32_t;

struct LimitBreach {
  const MallocLimit& limit;
  uint64_t used;
  uint64_t size;  // of the allocation that passes it
};

// Hears of each limit once, and of a fatal one from every thread that passes it. It runs inside a hook, with
// signals deferred, on a thread that may hold any lock of the host's.
using LimitListener = void (*)(const LimitBreach&);

bool limit_covers(const MallocLimit& limit, std::string_view owner, std::string_view category) noexcept;

// True of the loader's thread storage, and of the C++ runtime's exceptions and exit handlers. They are small,
// and to refuse one would turn a bad_alloc into an abort.
bool aborts_without_memory(uintptr_t caller_pc) noexcept;

class Limits {
 public:
  struct Limit : MallocLimit {
    mutable std::atomic<int64_t> used{0};
    mutable std::atomic<bool> announced{false};
    mutable std::atomic<bool> matched{false};
  };

  void add(std::span<const MallocLimit> limits, LimitListener listener);

  LimitSet covering(std::string_view owner, std::string_view category) const;
  void publish(LimitSet set, int64_t change) const;

  // How much may be allocated, to any account, before a limit has to be judged.
  uint64_t room() const;

  // Whether an `oom` limit forbids `size` more bytes in `set`, once `freed` have left `freed_set`.
  bool refuse(LimitSet set, uint64_t size, LimitSet freed_set, uint64_t freed) const;

  // Announces the limits that stand passed, now that `size` more bytes have been published.
  void judge(LimitSet set, uint64_t size) const;

  const std::deque<Limit>& all() const { return limits_; }

 private:
  void announce(const Limit& limit, int64_t used, uint64_t size) const;

  std::deque<Limit> limits_;
  LimitListener listener_ = nullptr;
};

}  // namespace nmtx::tracker
