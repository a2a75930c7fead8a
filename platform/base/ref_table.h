// A hash table of reference-counted entries. Finding a known key takes no lock.
//
// An entry without references stays until `remove` takes it. Its memory is only ever used for another entry,
// so a reader that loses a race meets a dead or a different entry, and never unmapped memory.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "platform/base/atomic_bitmap.h"
#include "platform/base/mutex.h"
#include "platform/base/pages.h"

namespace nmtx::base {

template <typename Entry>
struct RefNode {
  std::atomic<uint32_t> count;  // the table's own reference is one; 0 if there is no entry
  std::atomic<uint32_t> next;
  std::atomic<uint32_t> hash;
  uint32_t index;
  Entry entry;
};

// Keeps an entry in its table.
template <typename Entry>
class Ref {
 public:
  Ref() = default;
  explicit Ref(RefNode<Entry>* counted_already) : node_(counted_already) {}
  Ref(const Ref& other) : node_(other.node_) {
    if (node_ != nullptr) node_->count++;
  }
  Ref(Ref&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Ref& operator=(Ref other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Ref() {
    if (node_ != nullptr) node_->count--;
  }

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Ref&) const = default;
  Entry& operator*() const { return node_->entry; }
  Entry* operator->() const { return &node_->entry; }

  // 0 for none.
  uint32_t index() const { return node_ != nullptr ? node_->index : 0; }

  // Leaves the reference to whoever keeps the index, until RefTable::adopt.
  uint32_t detach() && { return node_ != nullptr ? std::exchange(node_, nullptr)->index : 0; }

 private:
  RefNode<Entry>* node_ = nullptr;
};

// An Entry has a member `key`, with == and hash(). Index 0 is a blank entry that no key finds.
template <typename Entry, uint32_t kLimit>
class RefTable {
 public:
  using Key = decltype(Entry::key);
  static constexpr uint32_t kCapacity = kLimit;

  RefTable() = default;
  RefTable(const RefTable&) = delete;
  RefTable& operator=(const RefTable&) = delete;

  ~RefTable() {
    for_each([](uint32_t /*index*/, Entry& entry) { std::destroy_at(&entry); });
    for (Node* chunk : chunks_) unmap_pages(chunk);
    unmap_pages(directory_);
  }

  // Call it before anything else. False if there is no memory.
  bool open() noexcept {
    if (directory_ == nullptr) directory_ = static_cast<Directory*>(map_pages(sizeof(Directory)));
    if (directory_ == nullptr || !make_room_for(0)) return false;
    directory_->used.add(0);
    return true;
  }

  uint32_t size() const { return size_; }
  uint64_t bytes() const { return uint64_t{size()} * sizeof(Node); }
  uint32_t end() const { return end_; }  // above every index that has been in use

  // The caller holds a reference, or keeps `remove` from running.
  Entry& operator[](uint32_t index) const { return node(index).entry; }
  bool is_referenced(uint32_t index) const { return node(index).count > 1; }

  Ref<Entry> adopt(uint32_t detached) const { return Ref<Entry>(detached != 0 ? &node(detached) : nullptr); }

  Ref<Entry> share(uint32_t index) const {
    node(index).count++;
    return Ref<Entry>(&node(index));
  }

  // It may miss an entry while its neighbour is being removed.
  Ref<Entry> find(const Key& key) const noexcept {
    const uint32_t hash = hash_of_key(key);
    uint32_t index = directory_->buckets[hash % kBuckets];
    for (uint32_t steps = 0; index != 0 && steps < kLimit; steps++, index = node(index).next) {
      if (node(index).hash != hash) continue;
      if (Ref<Entry> found = acquire(node(index)); found && found->key == key) return found;
    }
    return {};
  }

  // Nothing if the table is full or there is no memory. `complete` runs for a new entry, under the table's
  // lock and before others can see it. It must not throw.
  template <typename Complete>
  Ref<Entry> intern(const Key& key, Complete complete) noexcept {
    if (size_ == kLimit - 1) return find(key);
    const std::lock_guard lock(mutex_);
    if (Ref<Entry> known = find(key)) return known;
    const uint32_t index = first_free_ = directory_->used.first_missing(first_free_);
    if (index == kLimit || !make_room_for(index)) return {};
    Node& fresh = node(index);
    new (&fresh.entry) Entry{.key = key};
    complete(fresh.entry);
    fresh.index = index;
    fresh.hash = hash_of_key(key);
    std::atomic<uint32_t>& bucket = directory_->buckets[fresh.hash % kBuckets];
    fresh.next = bucket.load();
    fresh.count = 2;
    end_ = std::max(end_.load(), index + 1);
    directory_->used.add(index);
    bucket = index;
    size_++;
    return Ref<Entry>(&fresh);
  }

  // Calls visit(index, entry). The caller keeps `remove` from running.
  template <typename Visit>
  void for_each(Visit visit) const {
    if (directory_ == nullptr) return;
    directory_->used.for_each(end_, [&](uint32_t index) {
      if (index != 0) visit(index, (*this)[index]);
    });
  }

  // False if the entry has a reference. `last_look` sees it once nothing can change it any more.
  template <typename LastLook>
  bool remove(uint32_t index, LastLook last_look) noexcept {
    const std::lock_guard lock(mutex_);
    Node& old = node(index);
    if (uint32_t alone = 1; !old.count.compare_exchange_strong(alone, 0)) return false;
    std::atomic<uint32_t>* link = &directory_->buckets[old.hash % kBuckets];
    while (*link != index) link = &node(*link).next;
    *link = old.next.load();
    last_look(old.entry);
    std::destroy_at(&old.entry);
    directory_->used.remove(index);
    first_free_ = std::min(first_free_, index);
    size_--;
    return true;
  }

  // Gives the pages that hold no entry back to the OS.
  void trim() noexcept {
    for (uint32_t chunk_start = 0; chunk_start < end_; chunk_start += kChunk) {
      const std::lock_guard lock(mutex_);
      for (uint32_t first = chunk_start, after = first; first < chunk_start + kChunk; first = after + 1) {
        for (after = first; after < chunk_start + kChunk && !directory_->used.has(after);) after++;
        const uintptr_t start = reinterpret_cast<uintptr_t>(&node(first));
        const uintptr_t low = round_up_to_page(start);
        const uintptr_t high = round_down_to_page(start + (after - first) * sizeof(Node));
        if (low < high) discard_pages(reinterpret_cast<void*>(low), high - low);
      }
    }
  }

 private:
  using Node = RefNode<Entry>;
  static constexpr uint32_t kChunk = 1024;
  static constexpr uint32_t kBuckets = kLimit / 16;

  struct Directory {
    std::array<std::atomic<uint32_t>, kBuckets> buckets;
    AtomicBitmap<kLimit> used;
  };

  static uint32_t hash_of_key(const Key& key) { return static_cast<uint32_t>(key.hash() >> 24); }

  static Ref<Entry> acquire(Node& found) {
    for (uint32_t count = found.count; count != 0;) {
      if (found.count.compare_exchange_weak(count, count + 1)) return Ref<Entry>(&found);
    }
    return {};
  }

  Node& node(uint32_t index) const { return chunks_[index / kChunk][index % kChunk]; }

  bool make_room_for(uint32_t index) {
    Node*& chunk = chunks_[index / kChunk];
    if (chunk == nullptr) chunk = static_cast<Node*>(map_pages(kChunk * sizeof(Node)));
    return chunk != nullptr;
  }

  Directory* directory_ = nullptr;
  std::array<Node*, kLimit / kChunk> chunks_{};
  std::atomic<uint32_t> size_{0};
  std::atomic<uint32_t> end_{1};
  Mutex mutex_{LockRank::Table};
  uint32_t first_free_ = 0;
};

}  // namespace nmtx::base
