#include "src/cli/top/activity.h"

#include <algorithm>
#include <set>

#include "platform/ascii.h"
#include "src/analysis/grouping.h"

namespace nmtx::cli::top {
namespace {

constexpr int64_t kStepsOfARate = 10;

}  // namespace

Activity::Activity(commands::Target& target, int64_t step_ms) : step_ms_(step_ms) {
  const std::shared_ptr<const History> history = target.history();
  history->replay([&](const Moment&, const Snapshot& snapshot) { remember(snapshot); });
  add(target.latest(commands::Needs::SitesAndLedger), history->moments().back().gauges);
  refer_to(target);
}

void Activity::add(const Snapshot& snapshot, const Gauges& gauges) {
  now_ = snapshot;
  gauges_ = gauges;
  remember(snapshot);
}

void Activity::refer_to(commands::Target& target) {
  reference_ = target.baseline() ? target.baseline() : target.origin();
  reference_name_ = target.baseline() ? "the baseline" : now_.process.attached ? "the attach" : "start-up";
}

Activity::Sample Activity::sample_of(const Snapshot& snapshot) {
  Sample sample{.time_ms = snapshot.time_ms};
  for (const analysis::Group& owner : analysis::group_by(snapshot, &Account::owner)) {
    sample.owners[owner.name] = analysis::committed_bytes(owner.usage);
  }
  if (snapshot.ledger) {
    for (const Row& row : snapshot.ledger->rows) sample.kinds[kind_title(row.kind)] += row.bytes;
  }
  return sample;
}

void Activity::remember(const Snapshot& snapshot) {
  samples_.push_back(sample_of(snapshot));
  const int64_t oldest_ms = snapshot.time_ms - step_ms_ * static_cast<int64_t>(kSteps);
  // Before the first ledger, every kind would seem to leap from nothing.
  const auto is_needless = [&] {
    return samples_[1].time_ms <= oldest_ms || (samples_[0].kinds.empty() && snapshot.ledger);
  };
  while (samples_.size() > 1 && is_needless()) samples_.pop_front();
}

const Activity::Sample& Activity::sample_at(int64_t time_ms) const {
  return *(std::ranges::upper_bound(samples_.begin() + 1, samples_.end(), time_ms, {}, &Sample::time_ms) - 1);
}

std::vector<Entry> Activity::entries(Table table, Order order) const {
  const Sample reference = sample_of(*reference_);
  const Sample& last = samples_.back();
  const Sample& earlier = sample_at(last.time_ms - kStepsOfARate * step_ms_);
  std::set<std::string_view> names;
  for (const Sample* sample : {&reference, &samples_.front(), &earlier, &last}) {
    for (const auto& [name, bytes] : sample->of(table)) {
      if (bytes != 0) names.insert(name);
    }
  }

  std::vector<Entry> entries;
  for (const std::string_view name : names) {
    const auto bytes_in = [&](const Sample& sample) {
      const auto found = sample.of(table).find(name);
      return found != sample.of(table).end() ? found->second : 0;
    };
    Entry& entry = entries.emplace_back(Entry{.name = std::string(name), .bytes = bytes_in(last)});
    const double seconds = static_cast<double>(last.time_ms - earlier.time_ms) / 1000;
    if (seconds > 0)
      entry.bytes_per_second =
          static_cast<int64_t>(static_cast<double>(entry.bytes - bytes_in(earlier)) / seconds);
    if (table == Table::Owners || reference_->ledger) entry.change = entry.bytes - bytes_in(reference);
    for (int64_t back = kSteps - 1; back >= 0; back--) {
      const int64_t time_ms = last.time_ms - back * step_ms_;
      if (time_ms + step_ms_ > samples_.front().time_ms) entry.recent.push_back(bytes_in(sample_at(time_ms)));
    }
  }
  std::ranges::stable_sort(entries, {}, [order](const Entry& entry) {
    const int64_t figure = order == Order::Rate     ? entry.bytes_per_second
                           : order == Order::Change ? entry.change.value_or(0)
                                                    : 0;
    return std::tuple(order == Order::Name ? ascii::lower(entry.name) : "", -figure, -entry.bytes);
  });
  return entries;
}

}  // namespace nmtx::cli::top
