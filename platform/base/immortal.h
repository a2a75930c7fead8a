// Process-wide objects that are never destroyed: the host may call exit while the tracker is still at work.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <new>
#include "platform/base/mutex.h"

namespace nmtx::base {

// The one T of this process, made on first use. It takes no memory from the heap, so only its constructor
// can throw.
template <typename T>
T& immortal() {
  static constinit std::atomic<T*> made{nullptr};
  if (T* const known = made.load(std::memory_order_acquire)) [[likely]]
    return *known;
  const CriticalSection guard_of_the_static;
  alignas(T) static std::array<std::byte, sizeof(T)> room;
  static T* const instance = new (room.data()) T;  // not T(), which would touch all its pages
  made.store(instance, std::memory_order_release);
  return *instance;
}

}  // namespace nmtx::base
