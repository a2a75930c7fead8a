#include "src/formats/trace.h"

#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "src/analysis/grouping.h"
#include "src/analysis/timeline/selection.h"
#include "src/formats/clock.h"
#include "src/formats/json_writer.h"

namespace nmtx::formats {
namespace {

constexpr size_t kDumps = 32;

// The tables of heaps_v2. A dump carries only the entries that no earlier one has. Ids start at 1.
class HeapMaps {
 public:
  explicit HeapMaps(const Stacks& stacks) : stacks_(stacks) {}

  uint32_t node_of(StackId stack, uint32_t root) {
    if (stack == 0) return root;
    uint32_t& node = node_of_stack_[uint64_t{root} << 32 | stack];
    if (node == 0)
      node = child(node_of(stacks_.nodes[stack].caller, root), stacks_.label(stacks_.nodes[stack].frame));
    return node;
  }

  // Frames are told apart by their text, so two calls from one function make one node.
  uint32_t child(uint32_t parent, const std::string& name) {
    const uint32_t name_id = string_id(name);
    const auto [entry, added] = nodes_.try_emplace({parent, name_id}, nodes_.size() + 1);
    if (added) new_nodes_.emplace_back(entry->second, name_id, parent);
    return entry->second;
  }

  uint32_t type_of(std::string_view owner) {
    const auto [entry, added] = types_.try_emplace(owner, types_.size() + 1);
    if (added) new_types_.emplace_back(entry->second, string_id(std::string(owner)));
    return entry->second;
  }

  void write_new(JsonWriter& json) {
    json.key("maps").begin_object().key("strings").begin_array();
    for (const auto& [id, text] : std::exchange(new_strings_, {}))
      json.begin_object().field("id", id).field("string", text).end();
    json.end().key("nodes").begin_array();
    for (const auto& [id, name, parent] : std::exchange(new_nodes_, {})) {
      json.begin_object().field("id", id).field("name_sid", name);
      if (parent != 0) json.field("parent", parent);
      json.end();
    }
    json.end().key("types").begin_array();
    for (const auto& [id, name] : std::exchange(new_types_, {}))
      json.begin_object().field("id", id).field("name_sid", name).end();
    json.end().end();
  }

 private:
  uint32_t string_id(const std::string& text) {
    const auto [entry, added] = strings_.try_emplace(text, strings_.size() + 1);
    if (added) new_strings_.emplace_back(entry->second, entry->first);
    return entry->second;
  }

  const Stacks& stacks_;
  std::unordered_map<std::string, uint32_t> strings_;
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> nodes_;
  std::map<std::string_view, uint32_t> types_;
  std::unordered_map<uint64_t, uint32_t> node_of_stack_;
  std::vector<std::pair<uint32_t, std::string_view>> new_strings_;
  std::vector<std::tuple<uint32_t, uint32_t, uint32_t>> new_nodes_;
  std::vector<std::pair<uint32_t, uint32_t>> new_types_;
};

struct Heap {
  struct Entry {
    int64_t blocks = 0;
    int64_t bytes = 0;
  };
  int64_t bytes = 0;
  std::map<std::pair<uint32_t, uint32_t>, Entry> entries;  // by node and type
};

class TraceWriter {
 public:
  TraceWriter(const History& history, bool by_thread)
      : clock_(history.clock()),
        pid_(history.latest().process.pid),
        by_thread_(by_thread),
        maps_(*history.latest().stacks) {
    json_.begin_object().key("otherData").begin_object().field("time_unit", unit_name(clock_));
    json_.field("sample_interval", history.latest().process.sample_interval).end();
    json_.key("traceEvents").begin_array();
    std::string name(history.latest().process.command);
    if (clock_ == Clock::Bytes) name += " (each microsecond is one byte allocated or freed)";
    begin_event("M", "process_name", 0).key("args").begin_object().field("name", name).end().end();
  }

  void add_counters(const Moment& moment) {
    begin_event("C", "memory", moment.time(clock_))
        .key("args")
        .begin_object()
        .field("malloc", moment.malloc_bytes);
    const Gauges& gauges = moment.gauges;
    if (gauges.rss_bytes) json_.field("rss", gauges.rss_bytes);
    if (gauges.container_limit_bytes) {
      json_.field("container_limit", gauges.container_limit_bytes);
      if (gauges.container_used_bytes) json_.field("container_unreclaimable", gauges.container_used_bytes);
    }
    json_.end().end();
    if (!moment.ledger || std::exchange(ledger_, moment.ledger) == moment.ledger) return;
    begin_event("C", "resident", moment.time(clock_)).key("args").begin_object();
    for (size_t kind = 0; kind < kRowKinds; kind++) {
      json_.field(kind_name(static_cast<Kind>(kind)), moment.ledger->bytes_of(static_cast<Kind>(kind)));
    }
    json_.end().end();
  }

  void add_peak(const Snapshot& peak) {
    begin_event("i", "malloc peak", time_of(peak, clock_)).field("s", "p");
    json_.key("args").begin_object().field("bytes", peak.total().malloc_bytes).end().end();
  }

  void add_dump(const Moment& moment, const Snapshot& snapshot) {
    const std::map<std::string_view, Heap> heaps = heaps_of(snapshot);
    begin_event("v", "periodic_interval", moment.time(clock_)).field("id", std::to_string(moment.serial));
    json_.key("args").begin_object().key("dumps").begin_object().field("level_of_detail", "detailed");
    json_.key("allocators").begin_object();
    for (const auto& [name, heap] : heaps) {
      json_.key(name).begin_object().key("attrs").begin_object().key("size").begin_object();
      json_.field("type", "scalar").field("units", "bytes").field("value", fmt::format("{:x}", heap.bytes));
      json_.end().end().end();
    }
    json_.end().key("heaps_v2").begin_object().field("version", 1);
    maps_.write_new(json_);
    json_.key("allocators").begin_object();
    for (const auto& [name, heap] : heaps) write_entries(name, heap);
    json_.end().end().end().end().end();
  }

  std::string finish() { return json_.finish(); }

 private:
  JsonWriter& begin_event(std::string_view phase, std::string_view name, int64_t time) {
    const int64_t microseconds = clock_ == Clock::Bytes ? time : std::min(time, INT64_MAX / 1000) * 1000;
    json_.begin_object()
        .field("ph", phase)
        .field("name", name)
        .field("cat", "disabled-by-default-memory-infra");
    return json_.field("pid", pid_).field("tid", pid_).field("ts", microseconds);
  }

  std::map<std::string_view, Heap> heaps_of(const Snapshot& snapshot) {
    std::map<std::string_view, Heap> heaps;
    heaps["malloc"].bytes = std::max<int64_t>(0, snapshot.total().malloc_bytes);
    for (const Site& site : analysis::merged_sites(snapshot, by_thread_)) {
      if (site.bytes <= 0 || !analysis::is_allocation(snapshot, site)) continue;
      Heap& heap = heaps[site.kind == SiteKind::Malloc ? "malloc" : "mmap"];
      if (site.kind != SiteKind::Malloc) heap.bytes += site.bytes;
      const uint32_t root = by_thread_ ? maps_.child(0, fmt::format("[Thread: {}]", site.thread)) : 0;
      const uint32_t node = maps_.node_of(site.stack, root);
      Heap::Entry& entry = heap.entries[{node, maps_.type_of(snapshot.account(site.account)->owner)}];
      entry.blocks += site.blocks;
      entry.bytes += site.bytes;
    }
    return heaps;
  }

  void write_entries(std::string_view name, const Heap& heap) {
    std::vector<int64_t> nodes, types, counts, sizes;
    for (const auto& [key, entry] : heap.entries) {
      nodes.push_back(key.first);
      types.push_back(key.second);
      counts.push_back(entry.blocks);
      sizes.push_back(entry.bytes);
    }
    json_.key(name).begin_object().field("nodes", nodes).field("types", types);
    json_.field("counts", counts).field("sizes", sizes).end();
  }

  Clock clock_;
  int64_t pid_;
  bool by_thread_;
  HeapMaps maps_;
  std::shared_ptr<const Ledger> ledger_;
  JsonWriter json_;
};

}  // namespace

std::string trace(const History& history, bool by_thread) {
  TraceWriter writer(history, by_thread);
  for (const Moment& moment : history.moments()) writer.add_counters(moment);
  if (const std::shared_ptr<const Snapshot> peak = history.landmark(Landmark::MallocPeak))
    writer.add_peak(*peak);
  const std::set<uint64_t> dumped = analysis::evenly_spread(history, kDumps);
  history.replay([&](const Moment& moment, const Snapshot& snapshot) {
    if (dumped.contains(moment.serial)) writer.add_dump(moment, snapshot);
  });
  return writer.finish();
}

}  // namespace nmtx::formats
