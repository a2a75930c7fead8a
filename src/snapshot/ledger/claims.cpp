#include "src/snapshot/ledger/claims.h"

#include <algorithm>
#include <map>

#include "platform/malloc_heaps.h"
#include "platform/modules.h"
#include "platform/threads.h"
#include "src/track/categories.h"
#include "src/track/inventory.h"
#include "src/track/names.h"
#include "src/track/thread_registry.h"

namespace nmtx::snapshot {
namespace {

namespace category = track::category;
using platform::Backing;

constexpr std::string_view kVm = "libjvm.so";

constexpr std::pair<std::string_view, Kind> kKindsOfCategories[] = {
    {category::kJavaHeap, Kind::JavaHeap},   {category::kClass, Kind::Metaspace},
    {category::kMetaspace, Kind::Metaspace}, {category::kSharedClassSpace, Kind::Metaspace},
    {category::kCode, Kind::Code},           {category::kGc, Kind::Gc},
    {category::kMappedFiles, Kind::File},
};

uintptr_t page_start(uintptr_t address) { return address & ~(base::page_size() - 1); }
uintptr_t page_end(uintptr_t address) { return page_start(address + base::page_size() - 1); }

// ZGC keeps the heap in a memfd, or in a file on tmpfs or hugetlbfs.
bool is_zgc_heap(const platform::Mapping& mapping) {
  const std::string_view file = mapping.name.substr(mapping.name.rfind('/') + 1);
  return mapping.shared && mapping.deleted &&
         (file.starts_with("memfd:java_heap") || file.starts_with("java_heap."));
}

}  // namespace

Kind kind_of_mappings(const Account& account) {
  for (const auto& [name, kind] : kKindsOfCategories) {
    if (account.category == name) return kind;
  }
  return Kind::Mmap;
}

Claims::Claims(const Snapshot& books, Tally& tally) : tally_(tally) {
  Row& tables = tally_.row(Kind::Tracker, "tables and block index");
  for (const base::AddressRange& range : base::own_ranges())
    layers_[kTracker].push_back({range.start, range.end, &tables});
  claim_stacks(books);
  claim_regions(books);
  claim_modules();
  for (std::vector<Claim>& layer : layers_) {
    std::ranges::sort(layer, {}, &Claim::start);
    for (size_t i = 1; i < layer.size(); i++) layer[i - 1].end = std::min(layer[i - 1].end, layer[i].start);
  }
}

void Claims::claim_stacks(const Snapshot& books) {
  std::map<std::pair<Row*, SiteId>, int64_t> started;
  for (const track::ThreadRecord& thread : track::threads()) {
    std::array<char, 64> buffer;
    const std::string_view name =
        thread.name.empty() ? platform::thread_name(thread.id, buffer) : thread.name;
    const Account* account = books.account(thread.account);
    Row& row = tally_.row(Kind::ThreadStacks, name.empty() ? "(no name)" : track::with_digits_folded(name),
                          account != nullptr ? account->owner : "");
    row.count++;
    if (++started[{&row, thread.site}] > started[{&row, row.site}]) row.site = thread.site;
    layers_[kStacks].push_back(
        {page_start(thread.stack_low), page_end(thread.stack_high), &row, thread.site});
  }
  for (const track::ThreadRecord& thread : track::ended_threads()) {
    const Account* account = books.account(thread.account);
    Row& row = tally_.row(Kind::ThreadStacks, kEndedThreads, account != nullptr ? account->owner : "");
    ended_stacks_.push_back({page_start(thread.stack_low), page_end(thread.stack_high), &row, thread.site});
  }
}

void Claims::claim_regions(const Snapshot& books) {
  const std::string_view allocator = platform::replacement_allocator();
  for (const track::Region& region : track::regions()) {
    Claim claim{region.start, region.end, nullptr, region.site, region.committed, region.file_backed};
    if (const Account* account = books.account(region.account)) {
      if (account->owner == allocator) continue;
      const Kind kind = kind_of_mappings(*account);
      const bool of_library = account->category == category::kNativeLibraries || kind == Kind::File;
      const std::string name = std::string(account->owner)
                                   .append(of_library ? "" : ": ")
                                   .append(of_library ? "" : account->category);
      const bool of_vm = kind != Kind::Mmap && kind != Kind::File;
      claim.row = &tally_.row(kind, of_vm ? account->category : name, account->owner);
    } else {
      // Its account is newer than the snapshot.
      claim.row = &tally_.row(Kind::Mmap, "mappings made during the reading");
    }
    layers_[kRegions].push_back(claim);
  }
}

// A module's zeroed data is an anonymous mapping that follows its file.
void Claims::claim_modules() {
  for (uint32_t id = 1; const platform::Module* module = platform::module_by_id(id); id++) {
    if (platform::module_at(module->start) != module) continue;
    Row& row = module->role == platform::ModuleRole::Tracker
                   ? tally_.row(Kind::Tracker, "code and data")
                   : tally_.row(Kind::File, module->path, module->name);
    layers_[kModules].push_back({page_start(module->start), page_end(module->end), &row});
  }
}

Holding Claims::holding_at(const platform::Mapping& mapping, uintptr_t address) const {
  if (mapping.backing == Backing::Kernel) return {mapping.end, &tally_.row(Kind::File, mapping.name)};
  if (is_zgc_heap(mapping)) return {mapping.end, &tally_.row(Kind::JavaHeap, category::kJavaHeap, kVm)};

  uintptr_t end = mapping.end;
  const Claim* claim = nullptr;
  for (const std::vector<Claim>& layer : layers_) {
    const auto next = std::ranges::upper_bound(layer, address, {}, &Claim::end);
    if (next == layer.end()) continue;
    end = std::min(end, next->start > address ? next->start : next->end);
    if (next->start <= address) {
      claim = &*next;
      break;
    }
  }

  const SiteId site = claim != nullptr ? claim->site : 0;
  if (mapping.backing == Backing::File) return {end, &file_row(mapping, claim), site};
  if (claim != nullptr) return {end, claim->row, site};
  if (mapping.backing == Backing::InitialStack)
    return {end, &tally_.row(Kind::ThreadStacks, "(first thread)")};
  const auto ended = std::ranges::lower_bound(ended_stacks_, address, {}, &Claim::start);
  if (ended != ended_stacks_.end() && ended->start == mapping.start && ended->end == mapping.end)
    return {end, ended->row, ended->site};
  return {end};
}

Row& Claims::file_row(const platform::Mapping& mapping, const Claim* claim) const {
  const bool in_heap = claim != nullptr && claim->row->kind == Kind::JavaHeap;
  if (mapping.name.ends_with(".jsa") && !in_heap)
    return tally_.row(Kind::Metaspace, category::kSharedClassSpace, kVm);
  if (claim != nullptr) {
    const Kind kind = claim->row->kind;
    // The VM maps its archive into its own regions, and the kernel shows shared anonymous memory as a file.
    if (kind != Kind::File && (!claim->file_backed || kind != Kind::Mmap)) return *claim->row;
  }
  return tally_.row(Kind::File, std::string(mapping.name) + (mapping.deleted ? " (deleted)" : ""),
                    claim != nullptr ? claim->row->owner : "");
}

std::vector<base::AddressRange> Claims::accessible_ranges() const {
  std::vector<base::AddressRange> ranges;
  for (const std::vector<Claim>& layer : layers_) {
    for (const Claim& claim : layer) {
      if (claim.accessible) ranges.push_back({claim.start, claim.end});
    }
  }
  std::ranges::sort(ranges, {}, &base::AddressRange::start);
  uintptr_t covered = 0;
  for (base::AddressRange& range : ranges) {
    range.start = std::max(range.start, covered);
    covered = range.end = std::max(range.end, covered);
  }
  return ranges;
}

}  // namespace nmtx::snapshot
