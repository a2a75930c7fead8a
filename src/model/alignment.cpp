#include "src/model/alignment.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "src/model/categories.h"

namespace nmtx {
inline namespace model {
namespace {

class StackMover {
 public:
  StackMover(const Stacks& from, Stacks& into) : from_(from), into_(into) {
    for (uint32_t id = 0; id < into.modules.size(); id++) modules_.try_emplace(key_of(into.modules[id]), id);
    for (FrameId id = 1; id < into.frames.size(); id++) frames_.try_emplace(key_of(into.frames[id]), id);
    for (StackId id = 1; id < into.nodes.size(); id++) nodes_.try_emplace(key_of(into.nodes[id]), id);
  }

  StackId move(StackId stack) {
    std::vector<StackId> unmoved;
    for (; !moved_.contains(stack); stack = from_.nodes[stack].caller) unmoved.push_back(stack);
    StackId place = moved_[stack];
    for (; !unmoved.empty(); unmoved.pop_back()) {
      Frame frame = from_.frames[from_.nodes[unmoved.back()].frame];
      frame.module = enter(modules_, into_.modules, from_.modules[frame.module]);
      place = enter(nodes_, into_.nodes, StackNode{place, enter(frames_, into_.frames, frame)});
      moved_[unmoved.back()] = place;
    }
    return place;
  }

 private:
  using Text = std::string_view;
  using ModuleKey = std::tuple<uint64_t, Text, Text>;
  using FrameKey = std::tuple<uint64_t, uint32_t, uint32_t, FrameKind, Text, Text, Text>;

  static ModuleKey key_of(const Module& module) { return {module.start, module.path, module.build_id}; }
  static uint64_t key_of(const StackNode& node) { return uint64_t{node.caller} << 32 | node.frame; }

  // A library that is loaded twice at one address counts as one.
  FrameKey key_of(const Frame& frame) const {
    const uint32_t module = modules_.at(key_of(into_.modules[frame.module]));
    return {frame.address, module, frame.line, frame.kind, frame.function, frame.file, frame.code_source};
  }

  template <typename Ids, typename T>
  uint32_t enter(Ids& ids, SharedArray<T>& values, const T& value) {
    const auto [known, is_new] = ids.try_emplace(key_of(value), static_cast<uint32_t>(values.size()));
    if (is_new) {
      values.push_back(value);
      into_.generation = Stacks::kMerged;
    }
    return known->second;
  }

  const Stacks& from_;
  Stacks& into_;
  std::map<ModuleKey, uint32_t> modules_;
  std::map<FrameKey, FrameId> frames_;
  std::unordered_map<uint64_t, StackId> nodes_;
  std::unordered_map<StackId, StackId> moved_ = {{0, 0}};
};

template <typename T>
bool has_all_ids(const std::vector<T>& later, const std::vector<T>& earlier) {
  return std::ranges::includes(later, earlier, {}, &T::id, &T::id);
}

template <typename T>
std::vector<T> vanished(const std::vector<T>& later, const std::vector<T>& earlier) {
  std::vector<T> gone;
  std::ranges::set_difference(earlier, later, std::back_inserter(gone), {}, &T::id, &T::id);
  for (T& each : gone) each = emptied(each);
  return gone;
}

template <typename T>
void merge_into(std::vector<T>& sorted, const std::vector<T>& more) {
  std::ranges::inplace_merge(sorted, sorted.insert(sorted.end(), more.begin(), more.end()), {}, &T::id);
}

// What a removed account had allocated has passed to its owner outside any scope, or on to owner::kUnloaded.
void take_back_from_heirs(const std::vector<Account>& gone, std::vector<Account>& accounts) {
  std::map<std::tuple<std::string_view, std::string_view, bool>, Usage*> heirs;
  for (Account& account : accounts) {
    if (account.scope.empty()) heirs[{account.owner, account.category, account.ignored}] = &account.usage;
  }
  for (const Account& account : gone) {
    for (const std::string_view owner : {account.scope.empty() ? "" : account.owner, owner::kUnloaded}) {
      const auto heir = heirs.find({owner, account.category, account.ignored});
      if (heir == heirs.end() || heir->second->allocated_bytes < account.usage.allocated_bytes) continue;
      *heir->second -= account.usage;
      break;
    }
  }
}

void take_back_from_heirs(const std::vector<Site>& gone, Snapshot& snapshot) {
  std::map<std::pair<AccountId, SiteKind>, Site*> heirs;
  for (Site& site : snapshot.sites) {
    if (is_heir(site, *snapshot.stacks)) heirs[{site.account, site.kind}] = &site;
  }
  for (const Site& site : gone) {
    const auto heir = heirs.find({site.account, site.kind});
    if (heir == heirs.end() || heir->second->allocated_bytes < site.allocated_bytes) continue;
    heir->second->allocated_bytes -= site.allocated_bytes;
    heir->second->allocated_blocks -= std::min(site.allocated_blocks, heir->second->allocated_blocks);
  }
}

}  // namespace

bool is_heir(const Site& site, const Stacks& stacks) {
  return site.stack != 0 && stacks.frames[stacks.nodes[site.stack].frame].function == kRemovedStacks;
}

Site emptied(Site site) {
  site.bytes = site.blocks = site.born_ms = 0;
  return site;
}

Account emptied(Account account) {
  account.usage = {.allocated_bytes = account.usage.allocated_bytes,
                   .allocated_blocks = account.usage.allocated_blocks};
  return account;
}

void move_stacks(std::span<Site> sites, const Stacks& from, Stacks& into) {
  if (sites.empty()) return;
  StackMover mover(from, into);
  for (Site& site : sites) site.stack = mover.move(site.stack);
}

bool covers(const Snapshot& later, const Snapshot& earlier) {
  return has_all_ids(later.accounts, earlier.accounts) && has_all_ids(later.sites, earlier.sites);
}

Snapshot covering(Snapshot later, const Snapshot& earlier) {
  const std::vector<Account> accounts = vanished(later.accounts, earlier.accounts);
  take_back_from_heirs(accounts, later.accounts);
  merge_into(later.accounts, accounts);

  std::vector<Site> sites = vanished(later.sites, earlier.sites);
  if (sites.empty()) return later;
  take_back_from_heirs(sites, later);
  if (earlier.stacks->extends(*later.stacks) && !later.stacks->extends(*earlier.stacks)) {
    later.stacks = earlier.stacks;
  } else if (!later.stacks->extends(*earlier.stacks)) {
    const auto stacks = std::make_shared<Stacks>(*later.stacks);
    move_stacks(sites, *earlier.stacks, *stacks);
    later.stacks = stacks;
  }
  merge_into(later.sites, sites);
  return later;
}

}  // namespace model
}  // namespace nmtx
