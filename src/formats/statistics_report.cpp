#include "src/formats/statistics_report.h"

#include "src/formats/columns.h"
#include "src/formats/nmt_report.h"

namespace nmtx::formats {
namespace {

using Cells = std::vector<std::vector<std::string>>;

std::string sampling_of(const Process& process) {
  if (!process.has_stacks) return "summary, with no stacks";
  if (process.sample_interval == 0) return "detail, with a stack at every allocation";
  return "detail, with a stack in every " + human_size(static_cast<int64_t>(process.sample_interval));
}

std::string tables_text(const Statistics& statistics, Scale scale) {
  Cells cells = {{"size", "entries", "limit", "table"}};
  for (const Statistics::Table& table : statistics.tables) {
    cells.push_back({scaled(static_cast<int64_t>(table.bytes), scale), std::to_string(table.entries),
                     table.limit != 0 ? std::to_string(table.limit) : "", printable(table.name)});
  }
  return columns(cells);
}

std::string events_text(const Statistics& statistics) {
  Cells cells;
  for (const EventCount& event : statistics.events) {
    cells.push_back({std::to_string(event.count), printable(event.description)});
  }
  return columns(cells);
}

void append_functions(std::string& text, std::string_view flag,
                      const std::vector<Statistics::FunctionName>& names) {
  if (!names.empty()) append(text, "\n{}:\n", flag);
  for (const Statistics::FunctionName& name : names) {
    append(text, "  {}{}\n", printable(name.pattern), name.matched ? "" : " (warning: never matched)");
  }
}

void write_functions(JsonWriter& json, std::string_view key,
                     const std::vector<Statistics::FunctionName>& names) {
  json.key(key).begin_array();
  for (const Statistics::FunctionName& name : names) {
    json.begin_object().field("name", name.pattern).field("matched", name.matched).end();
  }
  json.end();
}

}  // namespace

std::string statistics_text(const Snapshot& now, const Statistics& statistics, Scale scale) {
  std::string text = "Native Memory Tracking Statistics:\n\n";
  append(text, "State: {}\n", sampling_of(now.process));
  append(text, "Tracked for: {}{}\n", human_duration(now.time_ms),
         now.process.attached ? ", since an attach" : "");
  append(text, "Own memory: {}\n\n", scaled(static_cast<int64_t>(statistics.own_bytes), scale));
  append(text, "{}\nDropped or left out:\n{}\n", tables_text(statistics, scale), events_text(statistics));
  append(text, "Switched off or degraded:{}\n", statistics.degraded.empty() ? " nothing" : "");
  for (const Degradation& each : statistics.degraded) {
    append(text, "  {}: {}\n", printable(each.feature), printable(each.reason));
  }
  append_functions(text, "NMTAllocFunction", statistics.alloc_functions);
  append_functions(text, "NMTIgnoreFunction", statistics.ignore_functions);
  return text;
}

std::string statistics_json(const Snapshot& now, const Statistics& statistics) {
  JsonWriter json = begin_report();
  write_process(json, now);
  json.field("own_bytes", statistics.own_bytes).key("tables").begin_array();
  for (const Statistics::Table& table : statistics.tables) {
    json.begin_object().field("name", table.name).field("bytes", table.bytes).field("entries", table.entries);
    json.field("limit", table.limit != 0 ? std::optional(table.limit) : std::nullopt).end();
  }
  json.end().key("events").begin_object();
  for (const EventCount& event : statistics.events) json.field(event.key, event.count);
  json.end().key("degraded").begin_array();
  for (const Degradation& each : statistics.degraded) {
    json.begin_object().field("feature", each.feature).field("reason", each.reason).end();
  }
  json.end();
  write_functions(json, "alloc_functions", statistics.alloc_functions);
  write_functions(json, "ignore_functions", statistics.ignore_functions);
  return json.finish();
}

}  // namespace nmtx::formats
