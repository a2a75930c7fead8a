// Gives each distinct key a stable id, counting from 1. Finding a known key takes no lock.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>

#include "platform/base/append_array.h"
#include "platform/base/mutex.h"

namespace nmtx::base {

// An Entry has a member `key`, with == and hash(). Whatever else it holds starts out blank, and id
// 0 gives a blank one. The table takes no memory before its first entry.
template <typename Entry, uint32_t kLimit, LockRank kRank = LockRank::Table>
class InternTable {
 public:
  using Key = decltype(Entry::key);
  static constexpr uint32_t kCapacity = kLimit;

  bool is_full() const { return entries_.full(); }
  // One more than the highest id.
  uint32_t end() const { return std::max(entries_.size(), 1U); }
  Entry& operator[](uint32_t id) const { return id != 0 ? entries_[id] : blank_; }
  uint64_t bytes() const {
    const Buckets* buckets = buckets_;
    return buckets != nullptr ? uint64_t{end()} * sizeof(Entry) + 2 * sizeof(uint32_t) * buckets->size : 0;
  }

  // 0 if the key is unknown.
  uint32_t find(const Key& key) const {
    const Buckets* buckets = buckets_.load(std::memory_order_acquire);
    if (buckets == nullptr) return 0;
    for (uint64_t at = key.hash();; at++) {
      const uint32_t id = __atomic_load_n(&buckets->slot(at), __ATOMIC_ACQUIRE);
      if (id == 0 || entries_[id].key == key) return id;
    }
  }

  // 0 if the table is full or there is no memory. `complete` runs for a new entry, before others can see it.
  template <typename Complete>
  uint32_t intern(const Key& key, Complete complete) noexcept {
    if (const uint32_t known = find(key)) return known;
    if (entries_.full()) return 0;
    const std::lock_guard lock(mutex_);
    if (const uint32_t known = find(key)) return known;
    if (entries_.full()) return 0;
    try {
      if (entries_.size() == 0) entries_.append([](Entry&) {});
      if (newest_ == nullptr || end() * 2 > newest_->size) grow_a_little();
      const uint32_t id = entries_.append([&](Entry& entry) {
        entry.key = key;
        complete(entry);
      });
      enter(*newest_, id);
      return id;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  uint32_t intern(const Key& key) noexcept {
    return intern(key, [](Entry&) {});
  }

 private:
  // The slots are plain integers, so that making them does not clear them all at once.
  struct Buckets {
    uint32_t& slot(uint64_t at) const { return ids[at & (size - 1)]; }

    uint32_t size = 0;
    uint32_t cleared = 0;
    uint32_t moved = 1;
    std::unique_ptr<uint32_t[]> ids;
    std::unique_ptr<Buckets> outgrown;  // kept, since a reader may still be in it
  };

  void enter(Buckets& buckets, uint32_t id) {
    uint64_t at = entries_[id].key.hash();
    while (buckets.slot(at) != 0) at++;  // only the lock's holder writes
    __atomic_store_n(&buckets.slot(at), id, __ATOMIC_RELEASE);
  }

  // Spread over many insertions, so that none holds the lock for long. The table fills by 1% meanwhile.
  void grow_a_little() {
    constexpr uint32_t kSlotsAtOnce = 1024;
    constexpr uint32_t kEntriesAtOnce = 64;
    if (larger_ == nullptr) {
      const uint32_t size = newest_ != nullptr ? newest_->size * 2 : 256;
      larger_ = std::make_unique<Buckets>(
          Buckets{.size = size, .ids = std::unique_ptr<uint32_t[]>(new uint32_t[size])});
    }
    Buckets& larger = *larger_;
    const uint32_t slots = std::min(larger.size - larger.cleared, kSlotsAtOnce);
    std::fill_n(larger.ids.get() + larger.cleared, slots, 0);
    larger.cleared += slots;
    if (larger.cleared < larger.size) return;
    for (const uint32_t last = std::min(end(), larger.moved + kEntriesAtOnce); larger.moved < last;)
      enter(larger, larger.moved++);
    if (larger.moved < end()) return;
    larger.outgrown = std::move(newest_);
    newest_ = std::move(larger_);
    buckets_.store(newest_.get(), std::memory_order_release);
  }

  std::atomic<Buckets*> buckets_{nullptr};
  std::unique_ptr<Buckets> newest_;
  std::unique_ptr<Buckets> larger_;  // being filled
  AppendArray<Entry, kLimit> entries_;
  mutable Entry blank_{};
  Mutex mutex_{kRank};
};

}  // namespace nmtx::base
