// The recent sizes of a process's kinds and owners.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/commands/command.h"

namespace nmtx::cli::top {

enum class Table : uint8_t { Kinds, Owners };
enum class Order : uint8_t { Size, Rate, Change, Name };

struct Entry {
  std::string name;
  int64_t bytes = 0;  // resident for a kind; for an owner, committed as in `summary`
  int64_t bytes_per_second = 0;
  std::optional<int64_t> change;  // since the reference, if that has the figure
  std::vector<int64_t> recent;    // one for each step, oldest first
};

class Activity {
 public:
  static constexpr size_t kSteps = 60;

  // Starts from the target's history.
  Activity(commands::Target& target, int64_t step_ms);

  void add(const Snapshot& snapshot, const Gauges& gauges);

  // Makes the target's baseline, or else its origin, the reference.
  void refer_to(commands::Target& target);

  // Those that are not empty, or were not lately.
  std::vector<Entry> entries(Table table, Order order) const;

  const Snapshot& now() const { return now_; }
  const Gauges& gauges() const { return gauges_; }
  const Snapshot& reference() const { return *reference_; }
  std::string_view reference_name() const { return reference_name_; }

 private:
  using Sizes = std::map<std::string_view, int64_t>;
  struct Sample {
    int64_t time_ms = 0;
    Sizes kinds;
    Sizes owners;

    const Sizes& of(Table table) const { return table == Table::Kinds ? kinds : owners; }
  };

  static Sample sample_of(const Snapshot& snapshot);
  void remember(const Snapshot& snapshot);
  const Sample& sample_at(int64_t time_ms) const;

  int64_t step_ms_;
  std::deque<Sample> samples_;
  Snapshot now_;
  Gauges gauges_;
  std::shared_ptr<const Snapshot> reference_;
  std::string_view reference_name_;
};

}  // namespace nmtx::cli::top
