#include "src/model/snapshot.h"

#include <algorithm>
#include <array>

namespace nmtx {
inline namespace model {
namespace {

constexpr std::array kUsageFields = {&Usage::malloc_bytes,     &Usage::malloc_blocks, &Usage::allocated_bytes,
                                     &Usage::allocated_blocks, &Usage::mapped_bytes,  &Usage::committed_bytes,
                                     &Usage::stack_bytes,      &Usage::threads};

template <typename T>
const T* find_by_id(const std::vector<T>& sorted, uint64_t id) {
  const auto found = std::ranges::lower_bound(sorted, id, {}, &T::id);
  return found != sorted.end() && found->id == id ? &*found : nullptr;
}

}  // namespace

const Account* Snapshot::account(AccountId id) const { return find_by_id(accounts, id); }

const Site* Snapshot::site(SiteId id) const { return find_by_id(sites, id); }

Usage Snapshot::total() const {
  Usage sum;
  for (const Account& each : accounts) {
    if (!each.ignored) sum += each.usage;
  }
  return sum;
}

Usage& operator+=(Usage& sum, const Usage& more) {
  for (const auto field : kUsageFields) sum.*field += more.*field;
  return sum;
}

Usage& operator-=(Usage& sum, const Usage& less) {
  for (const auto field : kUsageFields) sum.*field -= less.*field;
  return sum;
}

}  // namespace model
}  // namespace nmtx
