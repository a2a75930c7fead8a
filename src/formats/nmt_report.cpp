#include "src/formats/nmt_report.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <tuple>

#include "src/analysis/diff.h"
#include "src/analysis/lookalikes.h"

namespace nmtx::formats {
namespace {

using analysis::Group;

int64_t bytes_of(const Group& group) { return analysis::committed_bytes(group.usage); }
int64_t bytes_of(const Site& site) { return site.bytes; }
int64_t blocks_of(const Group& group) { return group.usage.malloc_blocks; }
int64_t blocks_of(const Site& site) { return site.blocks; }

auto key_of(const Group& group) { return group.name; }
auto key_of(const Pool& pool) { return pool.name; }
auto key_of(const Site& site) { return std::tuple(site.stack, site.account, site.kind, site.thread); }

template <typename T>
std::vector<NmtRow<T>> paired(const std::vector<T>& present, const std::vector<T>& changes) {
  std::map<decltype(key_of(T())), const T*> by_key;
  for (const T& each : present) by_key.emplace(key_of(each), &each);
  std::vector<NmtRow<T>> rows;
  for (const T& change : changes) {
    const auto found = by_key.find(key_of(change));
    rows.push_back({found != by_key.end() ? *found->second : T(), change});
  }
  return rows;
}

// `rows` come sorted by bytes.
template <typename T>
NmtList<T> listed(std::vector<NmtRow<T>> rows, bool by_blocks, double threshold) {
  if (by_blocks) std::ranges::stable_sort(rows, {}, [](const auto& row) { return -blocks_of(row.change); });
  const auto weight = [&](const NmtRow<T>& row) {
    return static_cast<double>(std::abs(by_blocks ? blocks_of(row.change) : bytes_of(row.change)));
  };
  double whole = 0;
  for (const NmtRow<T>& row : rows) whole += weight(row);

  NmtList<T> list;
  for (const NmtRow<T>& row : rows) {
    if (weight(row) * 100 >= whole * threshold) {
      list.rows.push_back(row);
    } else {
      list.omitted_rows++;
      list.omitted_bytes += bytes_of(row.change);
    }
  }
  return list;
}

void list_sites(NmtReport& report, const Snapshot& now) {
  const NmtSelection& selection = report.selection;
  std::vector<NmtRow<Site>> allocations;
  std::vector<NmtRow<Site>> reservations;
  analysis::Lookalikes lookalikes(*report.change.stacks);
  const auto sites_of = [&](const Snapshot& snapshot) {
    return analysis::merged_sites(lookalikes.folded(snapshot), selection.by_thread);
  };
  for (const NmtRow<Site>& row : paired(sites_of(now), sites_of(report.change))) {
    if (row.change.bytes == 0 && row.change.blocks == 0) continue;
    (analysis::is_allocation(report.change, row.change) ? allocations : reservations).push_back(row);
  }
  report.allocations = listed(std::move(allocations), selection.by_blocks, selection.site_threshold);
  report.reservations = listed(std::move(reservations), selection.by_blocks, selection.site_threshold);
}

}  // namespace

NmtReport nmt_report(Snapshot now, const Snapshot* baseline, const NmtSelection& selection) {
  NmtReport report{.selection = selection};
  report.change =
      analysis::only_owner(baseline != nullptr ? analysis::minus(now, *baseline) : now, selection.owner);
  now = analysis::only_owner(std::move(now), selection.owner);
  if (baseline != nullptr) report.baseline_time_ms = baseline->time_ms;

  const auto groups = [&](std::string_view Account::*key) {
    return listed(paired(analysis::group_by(now, key), analysis::group_by(report.change, key)),
                  selection.by_blocks, selection.group_threshold);
  };
  report.total = {now.total(), report.change.total()};
  report.categories = groups(&Account::category);
  report.owners = groups(&Account::owner);
  report.scopes = groups(&Account::scope);
  report.pools = paired(now.pools, report.change.pools);
  if (selection.with_sites) list_sites(report, now);
  return report;
}

}  // namespace nmtx::formats
