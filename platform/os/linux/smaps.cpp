#include "platform/os/linux/smaps.h"

#include <system_error>
#include <utility>

#include "platform/ascii.h"
#include "platform/os/linux/text_file.h"

namespace nmtx::platform {
namespace {

constexpr std::string_view kDeleted = " (deleted)";

// Fields with the same member are added up.
constexpr std::pair<std::string_view, int64_t Mapping::*> kFields[] = {
    {"Pss:", &Mapping::proportional_bytes},
    {"Shared_Clean:", &Mapping::shared_bytes},
    {"Shared_Dirty:", &Mapping::shared_bytes},
    {"Anonymous:", &Mapping::anonymous_bytes},
    {"Swap:", &Mapping::swap_bytes},
    {"AnonHugePages:", &Mapping::transparent_huge_bytes},
    {"ShmemPmdMapped:", &Mapping::transparent_huge_bytes},
    {"FilePmdMapped:", &Mapping::transparent_huge_bytes},
    {"Shared_Hugetlb:", &Mapping::reserved_huge_bytes},
    {"Private_Hugetlb:", &Mapping::reserved_huge_bytes},
};

Backing backing_of(std::string_view name) {
  if (name.empty() || name.starts_with("[anon:") || name.starts_with("[stack:")) return Backing::Anonymous;
  if (name == "[heap]") return Backing::Break;
  if (name == "[stack]") return Backing::InitialStack;
  return name.starts_with('[') && !name.starts_with("[anon_shmem:") ? Backing::Kernel : Backing::File;
}

class Parser {
 public:
  explicit Parser(const std::function<bool(const Mapping&)>& visit) : visit_(visit) {}

  bool take(std::string_view line) {
    const std::string_view first = take_word(line);
    if (first.ends_with(':')) {
      take_field(first, line);
    } else if (finish_mapping()) {
      take_header(first, line);
    }
    return wanted_;
  }

  bool finish_mapping() {
    if (wanted_ && mapping_.end > listed_up_to_) {
      // It has merged with one that was listed already, so its figures cover more than what is left of it.
      if (mapping_.start < listed_up_to_) clip_and_drop_figures();
      listed_up_to_ = mapping_.end;
      wanted_ = visit_(mapping_);
    }
    mapping_ = {};
    return wanted_;
  }

  bool listed_any() const { return listed_up_to_ != 0; }

 private:
  // "start-end perms offset device inode   name"
  void take_header(std::string_view range, std::string_view rest) {
    const size_t dash = range.find('-');
    const std::optional<uint64_t> start = ascii::to_integer<uint64_t>(range.substr(0, dash), 16);
    const std::optional<uint64_t> end = ascii::to_integer<uint64_t>(range.substr(dash + 1), 16);
    const std::string_view rights = take_word(rest);
    if (!start || !end || *start >= *end || rights.size() < 4) return;
    mapping_ = {.start = *start,
                .end = *end,
                .readable = rights[0] == 'r',
                .writable = rights[1] == 'w',
                .executable = rights[2] == 'x',
                .shared = rights[3] == 's'};
    mapping_.file_offset = ascii::to_integer<uint64_t>(take_word(rest), 16).value_or(0);
    take_word(rest);
    take_word(rest);
    mapping_.deleted = rest.ends_with(kDeleted);
    name_ = rest.substr(0, rest.size() - (mapping_.deleted ? kDeleted.size() : 0));
    for (size_t at = 0; (at = name_.find("\\012", at)) != std::string::npos;) name_.replace(at, 4, "\n");
    mapping_.name = name_;
    mapping_.backing = backing_of(name_);
  }

  void take_field(std::string_view key, std::string_view rest) {
    const auto bytes = [&rest] { return to_figure(take_word(rest), 1024).value_or(0); };
    if (key == "Rss:") mapping_.resident_bytes = bytes();
    for (const auto& [name, member] : kFields) {
      if (key == name && mapping_.*member < INT64_MAX / 2) mapping_.*member += bytes();
    }
  }

  void clip_and_drop_figures() {
    if (mapping_.backing == Backing::File) mapping_.file_offset += listed_up_to_ - mapping_.start;
    mapping_.start = listed_up_to_;
    mapping_.resident_bytes.reset();
    for (const auto& field : kFields) mapping_.*field.second = 0;
  }

  const std::function<bool(const Mapping&)>& visit_;
  Mapping mapping_;
  std::string name_;
  uintptr_t listed_up_to_ = 0;
  bool wanted_ = true;
};

}  // namespace

std::string read_memory_map(const std::string& folder, const std::function<bool(const Mapping&)>& visit) {
  Parser parser(visit);
  std::string faults;
  for (const char* file : {"/smaps", "/maps"}) {
    const int error =
        for_each_line(folder + file, [&parser](std::string_view line) { return parser.take(line); });
    parser.finish_mapping();
    if (error != 0)
      faults += (faults.empty() ? "" : "; ") + folder + file + ": " + std::generic_category().message(error);
    if (parser.listed_any()) return faults;
  }
  return faults.empty() ? folder + "/maps is empty" : faults;
}

}  // namespace nmtx::platform
