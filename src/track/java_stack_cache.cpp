#include "src/track/java_stack_cache.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>

#include "platform/coarse_clock.h"
#include "platform/stack.h"
#include "src/track/address_space.h"
#include "src/track/blocks.h"

namespace nmtx::track {
namespace {

constexpr int64_t kLifeMs = 10;
constexpr size_t kMaxWords = 4096;
constexpr size_t kMaxFrames = 512;

using Words = std::span<const uintptr_t>;

// HotSpot puts neither code nor metadata in the first 16 MiB.
bool could_lead_a_walk(uint64_t word) {
  return word >> 24 != 0 && address_space.may_be_in_use(word) && !cell_index.is_among_blocks(word);
}

bool leads_the_same_way(uintptr_t before, uintptr_t now) {
  return before == now || !(could_lead_a_walk(before) || could_lead_a_walk(now));
}

HashedJavaStack ask(HostRuntime& runtime, JavaFrames& frames, uint64_t bytes) {
  HashedJavaStack taken{runtime.capture(frames, bytes)};
  for (const JavaFrame& frame : frames) {
    const uint64_t position = static_cast<uint32_t>(frame.position);
    taken.hash = extend_stack_hash(taken.hash, frame.method ^ std::rotl(position, 47));
  }
  return taken;
}

struct Entry {
  bool holds(const platform::StackCursor& start, Words stack) const {
    if (start.sp != cursor.sp || start.pc != cursor.pc || stack.size() != word_count ||
        !leads_the_same_way(cursor.fp, start.fp)) {
      return false;
    }
    // In a loop it is the innermost words that change, so each piece is twice the one before.
    for (size_t at = 0, size = 16; at < stack.size(); at += size, size *= 2) {
      const Words piece = stack.subspan(at, std::min(size, stack.size() - at));
      if (std::memcmp(&words[at], piece.data(), piece.size_bytes()) != 0 &&
          !std::equal(piece.begin(), piece.end(), &words[at], leads_the_same_way)) {
        return false;
      }
    }
    return true;
  }

  std::atomic<bool> busy{false};
  int64_t taken_ms = 0;
  platform::StackCursor cursor;
  size_t word_count = 0;
  size_t depth = 0;
  HashedJavaStack taken;
  std::array<uintptr_t, kMaxWords> words{};
  std::array<JavaFrame, kMaxFrames> frames{};
};

// Threads share them, so that the memory is bounded.
constinit std::array<Entry, 16> entries;

Entry& own_entry() {
  static constinit std::atomic<uint32_t> threads{0};
  if (this_thread.java_stack_slot == 0) this_thread.java_stack_slot = threads++ % entries.size() + 1;
  return entries[this_thread.java_stack_slot - 1];
}

bool make_room(JavaFrames& frames, size_t depth) noexcept try {
  frames.resize(depth, boost::container::default_init);
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

HashedJavaStack take_through(Entry& entry, HostRuntime& runtime, const platform::StackCursor& start,
                             Words stack, JavaFrames& frames, uint64_t bytes) {
  const int64_t now = platform::coarse_ms();
  const bool is_fresh = now - entry.taken_ms < kLifeMs;
  if (is_fresh && entry.holds(start, stack) && make_room(frames, entry.depth)) {
    std::copy_n(entry.frames.begin(), entry.depth, frames.begin());
    return entry.taken;
  }
  const HashedJavaStack taken = ask(runtime, frames, bytes);
  const bool can_be_kept = !frames.empty() && frames.size() <= kMaxFrames && !taken.depends_on_size;
  // A thread that seldom takes a stack would make the entry resident for nothing.
  const bool is_worth_keeping = can_be_kept && (is_fresh || entry.word_count != 0);
  entry.taken_ms = now;
  entry.cursor = is_worth_keeping ? start : platform::StackCursor();
  if (!is_worth_keeping) return taken;
  address_space.mark(start.sp, start.sp + stack.size_bytes());
  entry.word_count = stack.size();
  entry.depth = frames.size();
  entry.taken = taken;
  std::ranges::copy(stack, entry.words.begin());
  std::copy(frames.begin(), frames.end(), entry.frames.begin());
  return taken;
}

}  // namespace

HashedJavaStack take_java_stack(HostRuntime& runtime, const platform::StackCursor& generated,
                                JavaFrames& frames, uint64_t bytes) noexcept {
  const size_t words = (reinterpret_cast<uintptr_t>(&this_thread) - generated.sp) / sizeof(uintptr_t);
  if (!platform::kStacksCanBeCompared || words > kMaxWords || !address_space.may_be_in_use(generated.pc)) {
    return ask(runtime, frames, bytes);
  }
  Entry& entry = own_entry();
  if (entry.busy.exchange(true, std::memory_order_acquire)) return ask(runtime, frames, bytes);
  const Words stack(reinterpret_cast<const uintptr_t*>(generated.sp), words);
  const HashedJavaStack taken = take_through(entry, runtime, generated, stack, frames, bytes);
  entry.busy.store(false, std::memory_order_release);
  return taken;
}

}  // namespace nmtx::track
