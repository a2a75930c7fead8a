// summary, detail and their diffs: the rows to show, and a writer for each format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/analysis/grouping.h"
#include "src/formats/json_writer.h"
#include "src/formats/text.h"
#include "src/model/snapshot.h"

namespace nmtx::formats {

struct NmtSelection {
  bool with_sites = false;
  bool by_thread = false;
  bool by_blocks = false;
  std::string owner;           // part of a name
  double group_threshold = 0;  // in percent of a list
  double site_threshold = 0;
};

// Without a baseline, the change counts from nothing, and so equals the present.
template <typename T>
struct NmtRow {
  T now;
  T change;
};

template <typename T>
struct NmtList {
  std::vector<NmtRow<T>> rows;  // largest change first
  int64_t omitted_rows = 0;     // below the threshold
  int64_t omitted_bytes = 0;
};

struct NmtReport {
  NmtSelection selection;
  Snapshot change;  // with every account that a site names
  std::optional<int64_t> baseline_time_ms;
  NmtRow<Usage> total;
  NmtList<analysis::Group> categories;
  NmtList<analysis::Group> owners;
  NmtList<analysis::Group> scopes;
  std::vector<NmtRow<Pool>> pools;
  NmtList<Site> allocations;
  NmtList<Site> reservations;
};

// `baseline` may be null.
NmtReport nmt_report(Snapshot now, const Snapshot* baseline, const NmtSelection& selection);

inline bool is_estimate(const NmtReport& report, const Site& site) {
  return site.kind == SiteKind::Malloc && report.change.process.sample_interval != 0;
}

// Keeps HotSpot's `Total:` and category lines, so that its parsers read it.
std::string nmt_text(const NmtReport& report, Scale scale);

std::string nmt_json(const NmtReport& report);
void write_nmt_fields(JsonWriter& json, const NmtReport& report);

// Adds the fields "process" and "time_ms".
void write_process(JsonWriter& json, const Snapshot& snapshot);

}  // namespace nmtx::formats
