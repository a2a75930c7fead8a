#include "src/formats/massif.h"

#include <algorithm>
#include <map>
#include <vector>

#include "src/analysis/timeline/selection.h"
#include "src/formats/clock.h"

namespace nmtx::formats {
namespace {

constexpr size_t kTrees = 16;

// In this format a '#' starts a comment, wherever it stands.
std::string one_line(std::string_view text) {
  std::string line;
  for (const char letter : printable(text))
    line += letter == '#' ? std::string("\\x23") : std::string(1, letter);
  return line;
}

std::string frame_text(const Stacks& stacks, FrameId id) {
  const Frame& frame = stacks.frames[id];
  std::string text = fmt::format("0x{:X}: {}", frame.address,
                                 frame.function.empty() ? stacks.label(id) : std::string(frame.function));
  if (!frame.file.empty()) {
    append(text, " ({}:{})", frame.file, frame.line);
  } else if (frame.module != 0) {
    append(text, " (in {})", stacks.modules[frame.module].path);
  }
  return one_line(text);
}

// Bytes, and the part of their stack that lies outside the node at hand.
struct Holding {
  StackId rest = 0;
  int64_t bytes = 0;
};

struct Node {
  FrameId frame = 0;
  std::string text;  // if it has no frame
  int64_t bytes = 0;
  std::vector<Holding> holdings;
};

class TreeWriter {
 public:
  TreeWriter(const Stacks& stacks, double least_bytes, double threshold_percent, std::string& out)
      : stacks_(stacks), least_bytes_(least_bytes), threshold_percent_(threshold_percent), out_(out) {}

  void write(const Node& node, size_t depth, std::vector<Node> children = {}) {
    add_callers(node, children);
    merge_small(children);
    append(out_, "{:{}}n{}: {} {}\n", "", depth, children.size(), node.bytes,
           node.text.empty() ? frame_text(stacks_, node.frame) : node.text);
    for (const Node& child : children) write(child, depth + 1);
  }

 private:
  void add_callers(const Node& node, std::vector<Node>& children) const {
    std::map<FrameId, Node> callers;
    for (const auto& [rest, bytes] : node.holdings) {
      if (rest == 0) continue;
      const StackNode& top = stacks_.nodes[rest];
      Node& caller = callers[top.frame];
      caller.frame = top.frame;
      caller.bytes += bytes;
      caller.holdings.push_back({top.caller, bytes});
    }
    for (auto& [frame, caller] : callers) children.push_back(std::move(caller));
  }

  void merge_small(std::vector<Node>& children) const {
    std::ranges::stable_sort(children, std::ranges::greater{}, &Node::bytes);
    size_t places = 0;
    int64_t bytes = 0;
    for (; !children.empty() && static_cast<double>(children.back().bytes) < least_bytes_; places++) {
      bytes += children.back().bytes;
      children.pop_back();
    }
    if (places == 0) return;
    children.push_back(
        {.text = fmt::format("in {} {} massif's threshold ({:.2f}%)", places,
                             places == 1 ? "place, below" : "places, all below", threshold_percent_),
         .bytes = bytes});
  }

  const Stacks& stacks_;
  double least_bytes_;
  double threshold_percent_;
  std::string& out_;
};

// The root is exact, and its children add up to it: where an account's samples overshoot they are scaled
// down, and where they fall short the rest gets a node under the owner's name.
void write_tree(const Snapshot& snapshot, const Stacks& stacks, double threshold_percent, std::string& out) {
  std::map<AccountId, std::vector<Holding>> sampled;
  for (const Site& site : snapshot.sites) {
    if (site.kind == SiteKind::Malloc && site.bytes > 0 && site.stack != 0)
      sampled[site.account].push_back({site.stack, site.bytes});
  }
  Node root{.text = "(heap allocation functions) malloc/new/new[], --alloc-fns, etc."};
  std::map<std::string_view, int64_t> unsampled;
  for (const Account& account : snapshot.accounts) {
    int64_t left = account.usage.malloc_bytes;
    if (account.ignored || left <= 0) continue;
    root.bytes += left;
    double estimate = 0;
    for (const Holding& holding : sampled[account.id]) estimate += static_cast<double>(holding.bytes);
    const double scale = static_cast<double>(left) / std::max(estimate, static_cast<double>(left));
    for (const auto& [stack, bytes] : sampled[account.id]) {
      root.holdings.push_back(
          {stack, std::min(left, static_cast<int64_t>(static_cast<double>(bytes) * scale))});
      left -= root.holdings.back().bytes;
    }
    if (left > 0) unsampled[account.owner] += left;
  }
  std::vector<Node> children;
  children.reserve(unsampled.size());
  for (const auto& [owner, bytes] : unsampled) {
    children.push_back(
        {.text = one_line(fmt::format("0x0: [no stack was sampled] (in {})", owner)), .bytes = bytes});
  }
  const double least_bytes = static_cast<double>(root.bytes) * threshold_percent / 100;
  TreeWriter(stacks, least_bytes, threshold_percent, out).write(root, 0, std::move(children));
}

}  // namespace

std::string massif(const History& history, double threshold_percent) {
  const Clock clock = history.clock();
  const Snapshot& latest = history.latest();
  const std::set<uint64_t> detailed = analysis::evenly_spread(history, kTrees);
  std::map<uint64_t, std::string> trees;
  history.replay([&](const Moment& moment, const Snapshot& snapshot) {
    if (detailed.contains(moment.serial))
      write_tree(snapshot, *latest.stacks, threshold_percent, trees[moment.serial]);
  });

  std::string out = fmt::format(
      "desc: nmtx -XX:NMTSampleInterval={} -XX:NMTTimeUnit={} threshold={}\ncmd: {}\ntime_unit: {}\n",
      latest.process.sample_interval, unit_name(clock), threshold_percent,
      one_line(latest.process.command.empty() ? "(unknown)" : latest.process.command), unit_name(clock));
  size_t number = 0;
  const auto begin_snapshot = [&](int64_t time, int64_t bytes, std::string_view tree) {
    append(out,
           "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B=0\nmem_stacks_"
           "B=0\nheap_tree={}\n",
           number++, time, std::max<int64_t>(bytes, 0), tree);
  };
  std::shared_ptr<const Snapshot> peak = history.landmark(Landmark::MallocPeak);
  const auto write_peak_before = [&](int64_t time) {
    if (!peak || time_of(*peak, clock) >= time) return;
    begin_snapshot(time_of(*peak, clock), peak->total().malloc_bytes, "peak");
    write_tree(*peak, *latest.stacks, threshold_percent, out);
    peak = nullptr;
  };
  for (const Moment& moment : history.moments()) {
    write_peak_before(moment.time(clock));
    begin_snapshot(moment.time(clock), moment.malloc_bytes,
                   detailed.contains(moment.serial) ? "detailed" : "empty");
    out += trees[moment.serial];
  }
  write_peak_before(INT64_MAX);
  return out;
}

}  // namespace nmtx::formats
