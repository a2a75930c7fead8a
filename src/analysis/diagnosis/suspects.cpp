#include "src/analysis/diagnosis/suspects.h"

#include <algorithm>

#include "src/model/categories.h"

namespace nmtx::analysis {
namespace {

Suspect gains_of(const Site& now, const Site* earlier, int64_t resident_gain) {
  const Site before = earlier != nullptr ? *earlier : Site{};
  const int64_t allocated = now.allocated_bytes - before.allocated_bytes;
  const int64_t freed = allocated - (now.bytes - before.bytes);
  return {.bytes = resident_gain,
          .requested_bytes = now.bytes - before.bytes,
          .count = now.blocks - before.blocks,
          .replaced_bytes = std::max<int64_t>(0, std::min({freed, allocated, before.bytes})),
          .bytes_by_stack = {{now.stack, resident_gain}},
          .sites = {now.id}};
}

}  // namespace

Holder holder_of(const Row& row) {
  std::string_view name = row.name;
  if (name.ends_with(kEstimatedSuffix)) name.remove_suffix(kEstimatedSuffix.size());
  const std::string prefix = row.owner + ": ";
  const bool has_category = row.kind == Kind::Malloc && name.starts_with(prefix);
  return {row.owner, has_category ? name.substr(prefix.size()) : ""};
}

Holder holder_of(const Account& account, Kind kind) {
  const bool has_category = kind == Kind::Malloc && account.category != category::kNativeLibraries &&
                            account.owner != owner::kUnsafe;
  return {account.owner, has_category ? account.category : ""};
}

void Suspect::absorb(const Suspect& other) {
  bytes += other.bytes;
  requested_bytes += other.requested_bytes;
  count += other.count;
  replaced_bytes += other.replaced_bytes;
  for (const auto& [stack, gain] : other.bytes_by_stack) bytes_by_stack[stack] += gain;
  sites.insert(sites.end(), other.sites.begin(), other.sites.end());
}

std::map<Holder, std::vector<Suspect>> suspects_by_holder(const Span& span, Kind kind) {
  std::map<SiteId, int64_t> gains;
  for (const SiteShare& share : span.ledger_after.shares) {
    if (share.kind == kind) gains[share.site] += share.bytes;
  }
  for (const SiteShare& share : span.ledger_before.shares) {
    if (share.kind == kind) gains[share.site] -= share.bytes;
  }

  std::map<std::pair<Holder, StackId>, Suspect> grouped;
  for (const auto& [id, gain] : gains) {
    const Site* site = span.after.site(id);
    const Account* account = site != nullptr ? span.after.account(site->account) : nullptr;
    if (account == nullptr || (account->ignored && kind == Kind::Malloc)) continue;
    grouped[{holder_of(*account, kind), site->stack}].absorb(gains_of(*site, span.before.site(id), gain));
  }

  std::map<Holder, std::vector<Suspect>> suspects;
  for (auto& [key, suspect] : grouped) {
    suspect.frame = span.splitter.split(key.second, key.first.owner).application_frame;
    suspects[key.first].push_back(std::move(suspect));
  }
  return suspects;
}

}  // namespace nmtx::analysis
