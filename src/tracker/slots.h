// The numbers by which the fast path knows accounts. A cell of the block index has room for one of 511, and
// each thread has a tally for each.
//
// The first accounts get a slot at once. As slots grow scarce, an account has to make ever more calls for
// one, so the accounts that come and go leave them to those that are busy.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "src/tracker/accounts.h"

namespace nmtx::tracker {

using Slot = uint16_t;  // 0 is none
inline constexpr Slot kSlots = 512;

class Slots {
 public:
  static constexpr Slot kPlenty = 128;  // while fewer are taken

  explicit Slots(Accounts& accounts) : accounts_(accounts) {}

  // The slot that takes new blocks for this key, if it is in the cache. It writes nothing.
  Slot find(const AccountKey& key) const {
    const uint64_t hash = key.hash();
    const Slot slot = by_hash_[hash >> kCacheShift].load(std::memory_order_relaxed);
    return open_for_[slot] == hash ? slot : 0;
  }

  // The account's slot for one more block, which may be the one that earns it.
  Slot find_or_assign(const AccountRef& account) noexcept;

  uint32_t account_index(Slot slot) const { return holders_[slot].index; }  // 0 for a free slot
  AccountId account_id(Slot slot) const { return holders_[slot].id; }
  Slot end() const { return end_; }  // above every slot that has been taken
  uint32_t taken() const { return taken_; }

  // A slot is given up in two steps. After the first it takes no new blocks, once the callers' cache is
  // cleared.
  bool close(Slot slot) noexcept;
  void release(Slot slot) noexcept;

 private:
  static constexpr unsigned kCacheShift = 64 - 12;

  struct Holder {
    std::atomic<uint32_t> index{0};  // with a reference
    std::atomic<AccountId> id{0};
  };

  Slot assign(const AccountRef& account);

  Accounts& accounts_;
  std::array<std::atomic<Slot>, size_t{1} << (64 - kCacheShift)> by_hash_{};
  std::array<std::atomic<uint64_t>, kSlots> open_for_{};  // the hash of an account's key, or 0
  std::array<Holder, kSlots> holders_;
  std::atomic<uint32_t> taken_{0};
  std::atomic<Slot> end_{1};
};

}  // namespace nmtx::tracker
