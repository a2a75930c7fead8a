// Starts, steers and stops the books. src/intercept feeds them, and src/snapshot reads them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>
#include "platform/signals.h"

namespace nmtx::track {

enum class Mode : uint8_t { Off, Summary, Detail };

inline constexpr uint32_t kMaxStackDepth = 1024;

// A thread publishes its changes after it has allocated or freed this much, or at every call when the sample
// interval is 0. Peaks and the byte clock lag by at most this for each thread.
inline constexpr uint64_t kPublishStep = uint64_t{64} << 10;

inline constexpr size_t kMaxLimits = 32;

struct MallocLimit {
  enum class Mode : uint8_t { Fatal, Oom, Report };

  bool operator==(const MallocLimit&) const = default;

  std::string name;  // a category or an owner; empty for the total
  uint64_t bytes = 0;
  Mode mode = Mode::Fatal;
};

struct Settings {
  Mode mode = Mode::Detail;
  uint64_t sample_interval = uint64_t{512} << 10;
  uint32_t stack_depth = 64;
  bool publishes_every_call = false;  // so that the byte clock does not depend on the sampler's draws
  std::vector<std::string> alloc_functions;
  std::vector<std::string> ignore_functions;
  std::vector<MallocLimit> limits;

  bool operator==(const Settings&) const = default;
};

// Opens fresh books: what an earlier run counted is left out from here on. False if there is no memory.
bool start(const Settings& settings) noexcept;
void stop() noexcept;

// False before start, after stop, and in a forked child.
bool running() noexcept;

// Those of the latest start.
const Settings& settings() noexcept;

// Milliseconds since the latest start.
int64_t elapsed_ms() noexcept;

// Requested bytes allocated plus those freed, as far as they are published.
uint64_t byte_clock() noexcept;

// Calls `alarm` once the byte clock reaches `due`; it returns when it is next due. It runs inside a hook, on
// the allocating thread, one call at a time. That thread may hold any lock of the host's, the loader's
// included. Its signals are deferred. A null alarm cancels.
void set_byte_clock_alarm(uint64_t due, uint64_t (*alarm)(uint64_t clock)) noexcept;

struct LimitBreach {
  const MallocLimit& limit;
  uint64_t used;
  uint64_t size;  // of the allocation that passes it
};

// `tell` hears of each limit once, and of a fatal one from every thread that passes it. It runs inside a
// hook, like the alarm above.
void on_limit_passed(void (*tell)(const LimitBreach&)) noexcept;

// While any of these lives, every thread takes a stack at every allocation, in summary mode too.
class EveryAllocationSampled {
 public:
  EveryAllocationSampled() noexcept;
  ~EveryAllocationSampled();
  EveryAllocationSampled(const EveryAllocationSampled&) = delete;
  EveryAllocationSampled& operator=(const EveryAllocationSampled&) = delete;
};

// While this lives, what libc allocates for the calling thread is the tracker's business and is not counted.
// Signals wait meanwhile, or else a handler's calls would go uncounted too.
class Untracked {
 public:
  Untracked() noexcept;
  ~Untracked();
  Untracked(const Untracked&) = delete;
  Untracked& operator=(const Untracked&) = delete;

 private:
  platform::SignalsDeferred deferred_;
  bool was_untracked_;
};

// The pooled form of a scope's or a category's name; past the cap on either, that of the overflow row.
const char* intern_scope(std::string_view name) noexcept;
const char* intern_category(std::string_view name) noexcept;

// Puts an interned scope, or null for none, on what the calling thread allocates. Returns the one before.
const char* swap_scope(const char* scope) noexcept;

}  // namespace nmtx::track
