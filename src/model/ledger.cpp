#include <algorithm>

#include "src/model/ledger.h"

namespace nmtx {
inline namespace model {
namespace {

struct KindNames {
  std::string_view name;
  std::string_view title;
};

constexpr std::array<KindNames, static_cast<size_t>(Kind::MappingCount) + 1> kKindNames{{
    {"java_heap", "Java heap"},
    {"metaspace", "Metaspace"},
    {"code", "Compiled code"},
    {"gc", "GC tables"},
    {"thread_stacks", "Thread stacks"},
    {"malloc", "Live malloc"},
    {"allocator_free", "Free in the allocator"},
    {"mmap", "Anonymous mappings"},
    {"file", "Mapped files"},
    {"tracker", "nmtx itself"},
    {"before_tracking", "Older than tracking"},
    {"unexplained", "Unexplained"},
    {"container", "Container"},
    {"mapping_count", "Number of mappings"},
}};

}  // namespace

std::string_view kind_name(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)).name; }

std::string_view kind_title(Kind kind) { return kKindNames.at(static_cast<size_t>(kind)).title; }

int64_t Ledger::bytes_of(Kind kind) const {
  int64_t bytes = 0;
  for (const Row& row : rows) bytes += row.kind == kind ? row.bytes : 0;
  return bytes;
}

std::span<const Row> Ledger::rows_of(Kind kind) const {
  return {std::ranges::lower_bound(rows, kind, {}, &Row::kind),
          std::ranges::upper_bound(rows, kind, {}, &Row::kind)};
}

std::vector<Kind> Ledger::kinds_by_size() const {
  std::vector<Kind> kinds;
  for (const Row& row : rows) {
    if (kinds.empty() || kinds.back() != row.kind) kinds.push_back(row.kind);
  }
  std::ranges::stable_sort(kinds, std::greater(),
                           [this](Kind kind) { return kind == Kind::Unexplained ? -1 : bytes_of(kind); });
  return kinds;
}

}  // namespace model
}  // namespace nmtx
