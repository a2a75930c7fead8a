#include "src/tracker/slots.h"

namespace nmtx::tracker {
namespace {

// It doubles with every 32 slots, to 32,768 calls for the last ones.
uint32_t calls_needed(uint32_t taken) {
  return taken < Slots::kPlenty ? 0 : 16U << (taken - Slots::kPlenty) / 32;
}

}  // namespace

Slot Slots::find_or_assign(const AccountRef& account) noexcept {
  Slot slot = account->slot;
  if (slot == 0 && taken_ < kSlots - 1 && account->calls_without_slot++ >= calls_needed(taken_))
    slot = assign(account);
  std::atomic<Slot>& cached = by_hash_[account->key.hash() >> kCacheShift];
  if (slot != 0 && cached != slot) cached = slot;
  return slot;
}

Slot Slots::assign(const AccountRef& account) {
  for (Slot slot = 1; slot < kSlots; slot++) {
    Holder& holder = holders_[slot];
    if (uint32_t none = 0; holder.index != 0 || !holder.index.compare_exchange_strong(none, account.index()))
      continue;
    holder.id = account->id;
    for (Slot end = end_; end <= slot && !end_.compare_exchange_weak(end, slot + 1);) {
    }
    // Another thread may have been quicker.
    if (Slot present = 0; !account->slot.compare_exchange_strong(present, slot)) {
      holder.index = 0;
      return present;
    }
    AccountRef(account).detach();
    taken_++;
    open_for_[slot] = account->key.hash();
    return slot;
  }
  return 0;
}

bool Slots::close(Slot slot) noexcept {
  if (open_for_[slot].exchange(0) == 0) return false;
  Account& account = accounts_[account_index(slot)];
  account.calls_without_slot = 0;
  account.slot = 0;
  return true;
}

void Slots::release(Slot slot) noexcept {
  const AccountRef given_up = accounts_.table().adopt(holders_[slot].index.exchange(0));
  taken_--;
}

}  // namespace nmtx::tracker
