#include "src/model/changes.h"

#include <algorithm>
#include <vector>

#include "src/model/alignment.h"

namespace nmtx {
inline namespace model {
namespace {

template <typename T>
std::vector<T> differing(const std::vector<T>& before, const std::vector<T>& after,
                         std::vector<uint64_t>& removed) {
  std::vector<T> changed;
  auto old = before.begin();
  const auto skip_vanished = [&](uint64_t until_id) {
    for (; old != before.end() && old->id < until_id; ++old) {
      changed.push_back(emptied(*old));
      removed.push_back(old->id);
    }
  };
  for (const T& entry : after) {
    skip_vanished(entry.id);
    const bool known = old != before.end() && old->id == entry.id;
    if (!known || *old != entry) changed.push_back(entry);
    if (known) ++old;
  }
  skip_vanished(UINT64_MAX);
  changed.shrink_to_fit();
  return changed;
}

template <typename T>
void overlay(const std::vector<T>& newer, std::vector<T>& entries) {
  const size_t known = entries.size();
  size_t at = 0;
  for (const T& entry : newer) {
    if (at < known && entries[at].id < entry.id) {
      at = std::ranges::lower_bound(entries.begin() + at, entries.begin() + known, entry.id, {}, &T::id) -
           entries.begin();
    }
    if (at < known && entries[at].id == entry.id) {
      entries[at++] = entry;
    } else {
      entries.push_back(entry);
    }
  }
  if (known > 0 && entries.size() > known && entries[known].id < entries[known - 1].id) {
    std::ranges::inplace_merge(entries, entries.begin() + known, {}, &T::id);
  }
}

template <typename T>
void erase_removed(const std::vector<uint64_t>& removed, std::vector<T>& entries) {
  if (removed.empty()) return;
  std::erase_if(entries, [&](const T& entry) { return std::ranges::binary_search(removed, entry.id); });
}

// A removed account's id comes back if the account was only unused.
template <typename T>
void combine_entries(std::vector<T>& entries, std::vector<uint64_t>& removed, const std::vector<T>& newer,
                     const std::vector<uint64_t>& newly_removed, uint64_t newest_before) {
  std::erase_if(removed, [&](uint64_t id) { return std::ranges::binary_search(newer, id, {}, &T::id); });
  std::ranges::inplace_merge(removed,
                             removed.insert(removed.end(), newly_removed.begin(), newly_removed.end()));
  overlay(newer, entries);
  const auto unseen = std::ranges::upper_bound(removed, newest_before);
  erase_removed({unseen, removed.end()}, entries);
  removed.erase(unseen, removed.end());
  entries.shrink_to_fit();
  removed.shrink_to_fit();
}

template <typename T>
void make_room(std::vector<T>& entries, const std::vector<T>& newer) {
  const auto is_new = [&](const T& entry) {
    return !std::ranges::binary_search(entries, entry.id, {}, &T::id);
  };
  const size_t needed = entries.size() + std::ranges::count_if(newer, is_new);
  if (needed > entries.capacity()) entries.reserve(needed + entries.size() / 4);
}

}  // namespace

Changes changes_between(const Snapshot& before, const Snapshot& after) {
  Changes changes{.pools = after.pools};
  changes.accounts = differing(before.accounts, after.accounts, changes.removed_accounts);
  changes.sites = differing(before.sites, after.sites, changes.removed_sites);
  return changes;
}

Changes changes_among_listed(const Snapshot& before, const Snapshot& after) {
  Changes changes{.pools = after.pools};
  changes.accounts = differing(before.accounts, after.accounts, changes.removed_accounts);
  std::ranges::copy_if(after.sites, std::back_inserter(changes.sites), [&](const Site& site) {
    const Site* known = before.site(site.id);
    return known == nullptr || *known != site;
  });
  changes.sites.shrink_to_fit();
  return changes;
}

void apply_changes(const Changes& changes, Snapshot& snapshot) {
  make_room(snapshot.accounts, changes.accounts);
  make_room(snapshot.sites, changes.sites);
  snapshot.pools = std::vector(changes.pools);
  overlay(changes.accounts, snapshot.accounts);
  overlay(changes.sites, snapshot.sites);
  erase_removed(changes.removed_accounts, snapshot.accounts);
  erase_removed(changes.removed_sites, snapshot.sites);
  if (snapshot.sites.size() < snapshot.sites.capacity() / 4) snapshot.sites.shrink_to_fit();
}

void NewestIds::raise_by(const Changes& changes) {
  if (!changes.accounts.empty()) account = std::max(account, changes.accounts.back().id);
  if (!changes.sites.empty()) site = std::max(site, changes.sites.back().id);
}

void NewestIds::raise_to(const NewestIds& others) {
  account = std::max(account, others.account);
  site = std::max(site, others.site);
}

Changes combine(Changes older, const Changes& newer, NewestIds before_both) {
  combine_entries(older.accounts, older.removed_accounts, newer.accounts, newer.removed_accounts,
                  before_both.account);
  combine_entries(older.sites, older.removed_sites, newer.sites, newer.removed_sites, before_both.site);
  older.pools = newer.pools;
  return older;
}

size_t memory_of(const Changes& changes) {
  return sizeof(Changes) + changes.accounts.size() * sizeof(Account) + changes.sites.size() * sizeof(Site) +
         changes.pools.size() * sizeof(Pool) +
         (changes.removed_accounts.size() + changes.removed_sites.size()) * sizeof(uint64_t);
}

}  // namespace model
}  // namespace nmtx
