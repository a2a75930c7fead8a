// A Tracker of the test's own, fed as the hooks feed it, with addresses that are never touched.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <memory>

#include "src/measure/observer.h"
#include "src/tracker/fast_path.h"
#include "src/tracker/tracker.h"

namespace nmtx::tracker {

inline constexpr base::AddressRange kFakeAddresses{uintptr_t{1} << 40,
                                                   (uintptr_t{1} << 40) + (uintptr_t{1} << 36)};

// The calling thread, as one tracker knows it.
class FakeThread {
 public:
  explicit FakeThread(Tracker& tracker) : tracker_(tracker) {}
  ~FakeThread() { tracker_.threads().end(state); }
  FakeThread(const FakeThread&) = delete;
  FakeThread& operator=(const FakeThread&) = delete;

  // Room for one block. Like glibc's, blocks start at least 32 bytes apart.
  static uintptr_t fresh_address(uint64_t size) {
    static std::atomic<uintptr_t> next{kFakeAddresses.start};
    return next.fetch_add((size + 63) / 32 * 32);
  }

  [[gnu::noinline]] uintptr_t allocate_at(uintptr_t address, uint64_t size) {
    auto* const block = reinterpret_cast<void*>(address);
    const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
    if (!try_add(state, block, size, caller)) tracker_.malloc_heap().add(state, block, size, caller);
    return address;
  }

  [[gnu::always_inline]] uintptr_t allocate(uint64_t size) { return allocate_at(fresh_address(size), size); }

  void release(uintptr_t address) {
    auto* const block = reinterpret_cast<void*>(address);
    if (!try_remove(state, block)) tracker_.malloc_heap().remove(state, block);
  }

  // "" is no scope.
  void enter_scope(std::string_view name) {
    swap_scope(state, name.empty() ? nullptr : tracker_.names().scope(name));
  }

  ThreadState state{};

 private:
  Tracker& tracker_;
};

inline std::unique_ptr<Tracker> make_tracker() {
  auto tracker = std::make_unique<Tracker>();
  tracker->malloc_heap().index().set_layout({Grain::Sparse});
  return tracker;
}

class TrackerTest : public testing::Test {
 protected:
  void start(const Settings& settings = {}) { ASSERT_TRUE(tracker_->start(settings)); }

  Snapshot capture() { return observer_.capture(measure::Depth::Sites); }

  Usage counted_in(std::string_view scope = "") {
    Usage sum;
    for (const model::Account& account : observer_.capture(measure::Depth::Counters).accounts) {
      if (account.scope == scope) sum += account.usage;
    }
    return sum;
  }

  // As the service does, for so many seconds.
  void reclaim(int seconds = 1) {
    const std::lock_guard lock(tracker_->reading());
    for (; seconds > 0; seconds--) tracker_->reclaim(now_ms_ += 1000);
  }

  Tables& tables() { return tracker_->tables(); }
  uint64_t count_of(Event event) { return tracker_->health().count_of(event); }

  std::unique_ptr<Tracker> tracker_ = make_tracker();
  measure::Observer observer_{*tracker_};
  FakeThread thread_{*tracker_};
  int64_t now_ms_ = 0;
};

}  // namespace nmtx::tracker
