// Finds this process's memory cgroup, of either version, and reads it.
#include "platform/container.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <map>

#include "platform/ascii.h"
#include "platform/os/linux/text_file.h"

namespace nmtx::platform {
namespace {

struct Cgroup {
  bool version_1 = false;
  std::string path;  // within its hierarchy, or within a mount of that; "" for the top
};

bool list_holds(std::string_view list, std::string_view item) {
  return ("," + std::string(list) + ",").find("," + std::string(item) + ",") != std::string::npos;
}

// Lines read "id:controllers:path". A hybrid host lists both versions, and keeps memory in the first.
std::optional<Cgroup> own_cgroup(const std::string& root) {
  std::optional<Cgroup> cgroup;
  for_each_line(root + "/proc/self/cgroup", [&cgroup](std::string_view line) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) return true;
    const bool version_1 = list_holds(line.substr(first + 1, second - first - 1), "memory");
    const std::string_view path = line.substr(second + 1);
    if (version_1 || line.starts_with("0::"))
      cgroup = Cgroup{version_1, std::string(path == "/" ? "" : path)};
    return !version_1;
  });
  return cgroup;
}

// mountinfo writes a space, a tab, a newline or a backslash as three octal digits.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); at++) {
    const std::optional<uint64_t> code =
        text[at] == '\\' ? ascii::to_integer<uint64_t>(text.substr(at + 1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[at];
    if (code) at += 3;
  }
  return plain;
}

// Returns the folder where the hierarchy is mounted, and makes the cgroup's path relative to it: a container
// is often given only its own subtree. Of several mounts the last one counts, since it may hide the others.
std::optional<std::string> find_mount(const std::string& root, Cgroup& cgroup) {
  std::optional<std::string> mount;
  size_t subtree_length = 0;
  for_each_line(root + "/proc/self/mountinfo", [&](std::string_view line) {
    const size_t dash = line.find(" - ");
    if (dash == std::string_view::npos) return true;
    std::string_view filesystem = line.substr(dash + 3);
    const std::string_view type = take_word(filesystem);
    take_word(filesystem);
    if (cgroup.version_1 ? type != "cgroup" || !list_holds(filesystem, "memory") : type != "cgroup2")
      return true;
    for (int skipped = 0; skipped < 3; skipped++) take_word(line);
    std::string subtree = unescaped(take_word(line));
    if (subtree == "/") subtree.clear();
    if ((cgroup.path + "/").starts_with(subtree + "/")) {
      mount = root + unescaped(take_word(line));
      subtree_length = subtree.size();
    }
    return true;
  });
  cgroup.path.erase(0, subtree_length);
  // From inside a cgroup namespace, a group outside it shows as "/../x" and cannot be reached.
  return (cgroup.path + "/").starts_with("/../") ? std::nullopt : mount;
}

// A file of "key number" lines.
class Counters {
 public:
  explicit Counters(const std::string& path) {
    for_each_line(path, [this](std::string_view line) {
      const std::string_view key = take_word(line);
      if (const std::optional<int64_t> number = to_figure(line)) numbers_.emplace(key, *number);
      return true;
    });
  }

  // Nothing if none of the keys is there.
  std::optional<int64_t> sum(std::initializer_list<std::string_view> keys) const {
    std::optional<int64_t> total;
    for (const std::string_view key : keys) {
      if (const auto found = numbers_.find(key); found != numbers_.end())
        total = total.value_or(0) + found->second;
    }
    return total;
  }

 private:
  std::map<std::string, int64_t, std::less<>> numbers_;
};

bool is_tighter(std::optional<int64_t> limit, std::optional<int64_t> than) {
  return limit && *limit < than.value_or(INT64_MAX);
}

struct Limit {
  std::optional<int64_t> bytes;
  std::string path;  // of the group that has it, or of the process's own if none has
};

Limit tightest_limit(const std::string& mount, const Cgroup& cgroup, std::string_view file) {
  Limit tightest{.path = cgroup.path};
  for (std::string path = cgroup.path;; path.resize(path.rfind('/'))) {
    const std::optional<int64_t> limit = number_in_file(mount + path + std::string(file));
    // Of equal limits the outer one is reached first, as it also counts the siblings.
    if (is_tighter(limit, tightest.bytes) || (limit && limit == tightest.bytes)) tightest = {limit, path};
    if (path.find('/') == std::string::npos) return tightest;
  }
}

// Both versions count tmpfs as cache, though the kernel cannot drop it.
std::optional<int64_t> without_tmpfs(std::optional<int64_t> cache, std::optional<int64_t> tmpfs) {
  if (!cache) return {};
  return std::max<int64_t>(0, *cache - tmpfs.value_or(0));
}

void read_version_1(const std::string& folder, ContainerMemory& memory) {
  const Counters stat(folder + "/memory.stat");
  // This one also covers the ancestors that the mount does not show.
  const std::optional<int64_t> inherited = stat.sum({"hierarchical_memory_limit"});
  if (is_tighter(inherited, memory.limit_bytes)) memory.limit_bytes = inherited;
  memory.usage_bytes = number_in_file(folder + "/memory.usage_in_bytes");
  memory.anonymous_bytes = stat.sum({"total_rss"});
  memory.tmpfs_bytes = stat.sum({"total_shmem"});
  // Old kernels have no such line, but they too keep tmpfs off the lists of file pages.
  const std::optional<int64_t> cache = stat.sum({"total_cache"});
  const std::optional<int64_t> files = stat.sum({"total_active_file", "total_inactive_file"});
  if (!memory.tmpfs_bytes && cache && files) memory.tmpfs_bytes = std::max<int64_t>(0, *cache - *files);
  memory.page_cache_bytes = without_tmpfs(cache, memory.tmpfs_bytes);
  memory.kernel_bytes = number_in_file(folder + "/memory.kmem.usage_in_bytes");
  memory.swap_bytes = stat.sum({"total_swap"});
  memory.oom_kills = Counters(folder + "/memory.oom_control").sum({"oom_kill"});
}

void read_version_2(const std::string& folder, ContainerMemory& memory) {
  const Counters stat(folder + "/memory.stat");
  memory.usage_bytes = number_in_file(folder + "/memory.current");
  memory.anonymous_bytes = stat.sum({"anon"});
  memory.tmpfs_bytes = stat.sum({"shmem"});
  memory.page_cache_bytes = without_tmpfs(stat.sum({"file"}), memory.tmpfs_bytes);
  // Linux 5.18 added the total.
  memory.kernel_bytes = stat.sum({"kernel"})
                            ? stat.sum({"kernel", "sock"})
                            : stat.sum({"kernel_stack", "pagetables", "percpu", "slab", "sock"});
  memory.reclaimable_kernel_bytes = stat.sum({"slab_reclaimable"});
  memory.swap_bytes = number_in_file(folder + "/memory.swap.current");
  memory.oom_kills = Counters(folder + "/memory.events").sum({"oom_kill"});
}

}  // namespace

std::string system_root() {
  const char* root = secure_getenv("NMTX_SYSTEM_ROOT");
  return root != nullptr ? root : "";
}

std::optional<ContainerMemory> read_container(const std::string& root) {
  std::optional<Cgroup> cgroup = own_cgroup(root);
  if (!cgroup) return {};
  const std::optional<std::string> mount = find_mount(root, *cgroup);
  if (!mount) return {};

  const Limit hard =
      tightest_limit(*mount, *cgroup, cgroup->version_1 ? "/memory.limit_in_bytes" : "/memory.max");
  const Limit high = cgroup->version_1 ? Limit{} : tightest_limit(*mount, *cgroup, "/memory.high");
  ContainerMemory memory{.limit_bytes = hard.bytes};
  std::string binding = hard.path;
  // At or above the hard limit, memory.high is never reached.
  if (is_tighter(high.bytes, hard.bytes)) {
    memory = {.limit_bytes = high.bytes, .high_bytes = high.bytes, .max_bytes = hard.bytes};
    binding = high.path;
  }
  (cgroup->version_1 ? read_version_1 : read_version_2)(*mount + binding, memory);
  if (!memory.usage_bytes && !memory.limit_bytes) return {};
  return memory;
}

}  // namespace nmtx::platform
