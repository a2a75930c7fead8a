#include "src/formats/timeline_report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "src/formats/clock.h"
#include "src/formats/columns.h"
#include "src/formats/nmt_report.h"
#include "src/formats/utc.h"

namespace nmtx::formats {
namespace {

constexpr size_t kColumns = 64;
constexpr int kLines = 12;
constexpr size_t kTableRows = 10;

// Never empty: it starts with the last moment at or before from_ms.
std::span<const Moment> selected(const History& history, const TimelineSelection& selection) {
  const std::vector<Moment>& moments = history.moments();
  auto first = std::ranges::upper_bound(moments, selection.from_ms, {}, &Moment::time_ms);
  first = selection.from_ms == 0 || first == moments.begin() ? moments.begin() : first - 1;
  return {first, std::ranges::upper_bound(first + 1, moments.end(), selection.to_ms, {}, &Moment::time_ms)};
}

class TimelineWriter {
 public:
  TimelineWriter(const History& history, const TimelineSelection& selection)
      : history_(history),
        clock_(history.clock()),
        moments_(selected(history, selection)),
        peak_(history.landmark(Landmark::MallocPeak)),
        scale_(selection.scale),
        chart_rss_(selection.chart_rss && moments_.back().gauges.rss_bytes) {
    if (peak_ && (peak_->time_ms < selection.from_ms || peak_->time_ms > selection.to_ms)) peak_ = nullptr;
  }

  std::string write() && {
    append(text_, "{} by {} (time unit: {})\n\n", chart_rss_ ? "RSS" : "Requested malloc bytes",
           clock_title(clock_), unit_name(clock_));
    write_chart();
    write_table();
    if (peak_) {
      append(text_, "\nThe malloc peak (#) was {}, at {}; `peak` shows its stacks.\n",
             size(peak_->total().malloc_bytes), time_text(clock_, time_of(*peak_, clock_)));
    }
    if (const std::optional<int64_t> limit = moments_.back().gauges.container_limit_bytes) {
      const std::optional<int64_t> used = moments_.back().gauges.container_used_bytes;
      append(text_, "The container's limit is {}, of which {} cannot be reclaimed.\n", size(*limit),
             used ? size(*used) : "an unknown part");
    }
    return std::move(text_);
  }

 private:
  std::string size(int64_t bytes) const { return scale_ ? scaled(bytes, *scale_) : human_size(bytes); }

  size_t part_of(int64_t time, size_t parts) const {
    const int64_t start = moments_.front().time(clock_);
    const auto span = static_cast<double>(moments_.back().time(clock_) - start + 1);
    const double part = static_cast<double>(time - start) / span * static_cast<double>(parts);
    return static_cast<size_t>(std::clamp(part, 0.0, static_cast<double>(parts - 1)));
  }

  // Each column has its highest moment or, if it has none, the last one before it.
  std::array<int64_t, kColumns> heights() const {
    std::array<int64_t, kColumns> heights{};
    for (size_t index = 0; index < moments_.size(); index++) {
      const Moment& moment = moments_[index];
      const size_t first = part_of(moment.time(clock_), kColumns);
      const size_t next =
          index + 1 < moments_.size() ? part_of(moments_[index + 1].time(clock_), kColumns) : kColumns;
      for (size_t column = first; column < std::max(next, first + 1); column++) {
        heights[column] =
            std::max(heights[column], chart_rss_ ? moment.gauges.rss_bytes.value_or(0) : moment.malloc_bytes);
      }
    }
    return heights;
  }

  void write_chart() {
    std::array<int64_t, kColumns> bars = heights();
    const size_t peak_column = peak_ ? part_of(time_of(*peak_, clock_), kColumns) : kColumns;
    if (peak_ && !chart_rss_) bars[peak_column] = std::max(bars[peak_column], peak_->total().malloc_bytes);
    const int64_t top = std::max<int64_t>(1, std::ranges::max(bars));
    for (int line = kLines; line > 0; line--) {
      std::string row;
      for (size_t column = 0; column < kColumns; column++) {
        // In half lines: a dot is the lower half of a colon.
        const long halves =
            std::lround(2.0 * kLines * static_cast<double>(bars[column]) / static_cast<double>(top));
        row += halves < 2 * line - 1 ? ' ' : column == peak_column ? '#' : halves >= 2 * line ? ':' : '.';
      }
      row.erase(row.find_last_not_of(' ') + 1);
      append(text_, "{:>11} |{}\n",
             line == kLines       ? size(top)
             : line == kLines / 2 ? size(top / 2)
                                  : "",
             row);
    }
    const std::string start = time_text(clock_, moments_.front().time(clock_));
    append(text_, "{:>11} +{:-<{}}\n{:13}{}{:>{}}\n\n", 0, "", kColumns, "", start,
           time_text(clock_, moments_.back().time(clock_)), kColumns - start.size());
  }

  void write_table() {
    std::vector<std::vector<std::string>> cells = {
        {clock_ == Clock::Bytes ? "clock" : "time", "RSS", "malloc", "mmap committed", "UTC"}};
    size_t next_part = 0;
    for (const Moment& moment : moments_) {
      const size_t part = part_of(moment.time(clock_), kTableRows);
      if (part < next_part && &moment != &moments_.back()) continue;
      next_part = part + 1;
      cells.push_back({time_text(clock_, moment.time(clock_)),
                       moment.gauges.rss_bytes ? size(*moment.gauges.rss_bytes) : "unknown",
                       size(moment.malloc_bytes), size(moment.committed_bytes),
                       utc_text(history_.latest().process.started_unix_ms + moment.time_ms)});
    }
    text_ += columns(cells);
  }

  const History& history_;
  Clock clock_;
  std::span<const Moment> moments_;
  std::shared_ptr<const Snapshot> peak_;
  std::optional<Scale> scale_;
  bool chart_rss_;
  std::string text_;
};

}  // namespace

std::string timeline_text(const History& history, const TimelineSelection& selection) {
  return TimelineWriter(history, selection).write();
}

std::string timeline_json(const History& history, const TimelineSelection& selection) {
  const Clock clock = history.clock();
  JsonWriter json = begin_report();
  write_process(json, history.latest());
  json.field("time_unit", unit_name(clock)).field("ended", history.ended);
  if (const std::shared_ptr<const Snapshot> peak = history.landmark(Landmark::MallocPeak)) {
    json.key("peak").begin_object().field("time", time_of(*peak, clock));
    json.field("malloc_bytes", peak->total().malloc_bytes).end();
  }
  json.key("moments").begin_array();
  for (const Moment& moment : selected(history, selection)) {
    json.begin_object().field("time", moment.time(clock)).field("time_ms", moment.time_ms);
    json.field("time_bytes", moment.time_bytes).field("rss_bytes", moment.gauges.rss_bytes);
    json.field("malloc_bytes", moment.malloc_bytes).field("committed_bytes", moment.committed_bytes);
    json.field("container_limit_bytes", moment.gauges.container_limit_bytes);
    json.field("container_unreclaimable_bytes", moment.gauges.container_used_bytes);
    json.field("has_sites", moment.changes != nullptr);
    if (moment.ledger) {
      json.key("resident").begin_object().field("time_ms", moment.ledger_time_ms);
      for (size_t kind = 0; kind < kRowKinds; kind++) {
        json.field(kind_name(static_cast<Kind>(kind)), moment.ledger->bytes_of(static_cast<Kind>(kind)));
      }
      json.end();
    }
    json.end();
  }
  return json.finish();
}

}  // namespace nmtx::formats
