// Keeps a forked child from waiting for a thread that it does not have. The child is not tracked, so it needs
// none of the tracker's locks; and no fork happens while the tracker holds one of the C library's.
#pragma once

#include <mutex>

namespace nmtx::platform {

// The rest holds for forks from here on. False if there is no memory.
bool watch_forks() noexcept;

// True from the child's first instruction, before any handler of pthread_atfork. On Linux it is also true in
// a child that was made without those, as by _Fork or clone.
bool in_forked_child() noexcept;

// For calls that take a lock which the C library does not reset in a child, as dl_iterate_phdr does. It waits
// for a fork that is under way, and a fork that begins meanwhile waits for it. Each gives up after about a
// second, since it may hold a lock of the host's that the other needs.
class ForksExcluded {
 public:
  ForksExcluded() noexcept;
  explicit ForksExcluded(std::try_to_lock_t) noexcept;  // does not wait, and so may fail
  ~ForksExcluded();
  ForksExcluded(const ForksExcluded&) = delete;
  ForksExcluded& operator=(const ForksExcluded&) = delete;

  explicit operator bool() const { return holds_; }
  static bool by_calling_thread() noexcept;

 private:
  bool holds_ = true;
};

}  // namespace nmtx::platform
