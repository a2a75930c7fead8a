#include "src/track/mappings.h"

#include <mutex>

#include "platform/base/immortal.h"
#include "platform/base/mutex.h"
#include "platform/base/pages.h"
#include "platform/base/saved_errno.h"
#include "platform/base/string_pool.h"
#include "platform/modules.h"
#include "platform/stack.h"
#include "platform/threads.h"
#include "src/track/accounts.h"
#include "src/track/address_space.h"
#include "src/track/attribution.h"
#include "src/track/call_stack.h"
#include "src/track/categories.h"
#include "src/track/health.h"
#include "src/track/run.h"
#include "src/track/sites.h"
#include "src/track/thread_state.h"

namespace nmtx::track {
namespace {

using Piece = RegionMap::Piece;

struct Mappings {
  void count_piece(const Region& region, int sign) {
    const int64_t bytes = sign * static_cast<int64_t>(region.end - region.start);
    Account& account = accounts()[region.account];
    account.mapped.add(bytes, region.committed ? bytes : 0);
    if (region.site != 0) sites()[region.site].live.add(bytes, sign * kPartsPerBlock);
    const bool is_native =
        region.committed && !region.file_backed && account.key.category == category::kNativeLibraries;
    if (is_native && account.key.run == latest_run()->number) native_change += bytes;
  }

  // Past the cap, pieces lose what sets them apart, so that neighbours merge. The OS limits the rest.
  void put(Piece piece) {
    if (map.size() >= kMaxRegions) {
      piece.account = latest_run()->overflow_account;
      piece.site = 0;
      piece.mapping = 0;
    }
    if (map.size() < 2 * kMaxRegions) return map.put(piece);
    map.take(piece.start, piece.end);
    count(Event::LostRegion);
  }

  base::Mutex mutex;
  RegionMap map{[this](const Region& region, int sign) { count_piece(region, sign); }};
  RegionMap of_allocator{[](const Region&, int) {}};
  uint64_t calls = 0;
  int64_t native_change = 0;
};

// Runs `edit` under the lock, and says whether it could.
template <typename Edit>
bool try_with_mappings(Edit edit) noexcept {
  if (latest_run() == nullptr || in_forked_child()) return true;
  if (base::locks_held > 0) return false;
  const base::SavedErrno saved;
  try {
    auto& mappings = base::immortal<Mappings>();
    const std::lock_guard lock(mappings.mutex);
    edit(mappings);
    move_total(PeakKind::Native, std::exchange(mappings.native_change, 0));
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

template <typename Edit>
void edit_mappings(Edit edit) noexcept {
  if (!try_with_mappings(edit)) count(Event::LostRegion);
}

template <typename Read>
void read_mappings(Read read) {
  if (!try_with_mappings(read)) throw std::bad_alloc();
}

uintptr_t end_of(uintptr_t start, size_t length) {
  return start + ((length + base::page_size() - 1) & ~(base::page_size() - 1));
}

// The VM commits and uncommits by mapping over its own reservations, which keep their name and stack.
bool keeps_its_name(const Piece& piece, const Mapping& mapping, const platform::Module* caller) {
  const AccountKey& key = accounts()[piece.account].key;
  return mapping.fixed && caller != nullptr && key.owner == caller->name.data() &&
         is_vm_category(key.category);
}

// The VM maps guard pages over each thread's stack, which is counted already and is unmapped out of sight.
bool guards_own_stack(const Mapping& mapping, const platform::Module* caller) {
  const HostRuntime* runtime = host_runtime();
  if (caller == nullptr || runtime == nullptr || !runtime->is_vm(*caller)) return false;
  const platform::StackBounds stack =
      this_thread.stack_high != 0 ? platform::StackBounds{this_thread.stack_low, this_thread.stack_high}
                                  : platform::current_stack_bounds();
  return stack.low <= mapping.start && mapping.start < stack.high;
}

Piece describe(const Run& run, const Mapping& mapping, const platform::StackCursor& cursor,
               uintptr_t caller_pc) {
  auto [account, by_vm, start] = attribute(run, SiteKind::Mapping, cursor, caller_pc);
  if (AccountKey key = accounts()[account].key; mapping.file_backed && !is_vm_category(key.category)) {
    key.category = base::intern(category::kMappedFiles).data();
    account = account_for(run, key);
  }
  SiteId site = 0;
  if (run.settings.mode == Mode::Detail || samples_everything(run)) {
    site = site_for(SiteKind::Mapping, CallStack(run, start, mapping.length).intern(), account);
  }
  count_reservation(site, end_of(0, mapping.length));
  return {{mapping.start, end_of(mapping.start, mapping.length), account, site, mapping.committed,
           mapping.file_backed}};
}

}  // namespace

void book_mapping(const Mapping& mapping, const platform::StackCursor& cursor, uintptr_t caller_pc) noexcept {
  const uintptr_t end = end_of(mapping.start, mapping.length);
  address_space.mark(mapping.start, end);
  const Run* run = mapping.for_allocator ? nullptr : mapping_run();
  if (!may_lock()) return count(Event::LostRegion);
  const base::SavedErrno saved;
  // Not Untracked: this may be a signal handler, and the fast path that it interrupted keeps its budget.
  const ScopedFlag in_hook(this_thread.in_hook);
  const platform::Module* caller =
      mapping.fixed && !mapping.for_allocator ? platform::module_of_running_code(caller_pc - 1) : nullptr;

  std::vector<Piece> unnamed;
  edit_mappings([&](Mappings& mappings) {
    mappings.of_allocator.take(mapping.start, end);
    if (mapping.for_allocator && mappings.of_allocator.size() < kMaxRegions)
      mappings.of_allocator.put({{mapping.start, end}});
    uintptr_t named_until = mapping.start;
    for (Piece piece : mappings.map.take(mapping.start, end)) {
      if (!keeps_its_name(piece, mapping, caller)) continue;
      if (named_until < piece.start) unnamed.push_back({{named_until, piece.start}});
      named_until = piece.end;
      piece.committed = mapping.committed;
      piece.file_backed = mapping.file_backed;
      mappings.put(piece);
    }
    if (named_until < end) unnamed.push_back({{named_until, end}});
  });
  if (run == nullptr || unnamed.empty() || guards_own_stack(mapping, caller)) return;

  try {
    Piece piece = describe(*run, mapping, cursor, caller_pc);
    edit_mappings([&](Mappings& mappings) {
      piece.mapping = ++mappings.calls;
      for (const Piece& gap : unnamed) {
        piece.start = gap.start;
        piece.end = gap.end;
        mappings.put(piece);
      }
    });
  } catch (const std::bad_alloc&) {
    count(Event::LostRegion);
  }
}

void book_protection(uintptr_t start, size_t length, bool committed) noexcept {
  if (this_thread.untracked) return;
  edit_mappings([&](Mappings& mappings) {
    for (Piece piece : mappings.map.find(start, end_of(start, length))) {
      if (std::exchange(piece.committed, committed) != committed) mappings.put(piece);
    }
  });
}

Unmapping::Unmapping(uintptr_t start, size_t length) noexcept {
  edit_mappings([&](Mappings& mappings) {
    mappings.of_allocator.take(start, end_of(start, length));
    pieces_ = mappings.map.take(start, end_of(start, length));
  });
}

void Unmapping::restore() const noexcept {
  edit_mappings([&](Mappings& mappings) {
    for (const Piece& piece : pieces_) mappings.put(piece);
  });
}

void Unmapping::moved_to(uintptr_t start, size_t length) const noexcept {
  const uintptr_t end = end_of(start, length);
  edit_mappings([&](Mappings& mappings) {
    mappings.map.take(start, end);
    if (pieces_.empty()) return;
    Piece moved = pieces_.front();
    moved.start = start;
    moved.end = end;
    mappings.put(moved);
  });
}

size_t mapped_length_at(uintptr_t start) noexcept {
  size_t length = 0;
  edit_mappings([&](Mappings& mappings) {
    const std::vector<Piece> from_here = mappings.map.find(start, UINTPTR_MAX);
    if (from_here.empty() || from_here.front().start != start) return;
    for (const Piece& piece : from_here) {
      if (piece.mapping == from_here.front().mapping) length = piece.end - start;
    }
  });
  return length;
}

void label_region(uintptr_t start, uintptr_t end, bool committed, std::string_view owner,
                  std::string_view category) noexcept {
  edit_mappings([&](Mappings& mappings) {
    const std::vector<Piece> known = mappings.map.find(start, end);
    mappings.put({{start, end, account_for(*latest_run(), owner, category), 0, committed}, ++mappings.calls});
    for (const Piece& piece : known) {
      // "Internal" is only what the VM's mappings are called when nothing tells better.
      if (accounts()[piece.account].key.category != category::kInternal) mappings.put(piece);
    }
  });
}

void carry_regions_over() noexcept {
  edit_mappings([](Mappings& mappings) {
    for (Piece piece : mappings.map.take(0, UINTPTR_MAX)) {
      const AccountKey& key = accounts()[piece.account].key;
      if (!is_vm_category(key.category)) continue;
      piece.account = account_for(*latest_run(), key.owner, key.category);
      piece.site = 0;
      mappings.put(piece);
    }
  });
}

// In batches, so that a thread that maps meanwhile does not wait for all of them.
std::vector<Region> regions() {
  constexpr size_t kBatch = 1024;
  std::vector<Region> all;
  std::vector<Piece> pieces;
  do {
    pieces.clear();
    const uintptr_t from = all.empty() ? 0 : all.back().end;
    read_mappings([&](Mappings& mappings) { pieces = mappings.map.find(from, UINTPTR_MAX, kBatch); });
    all.insert(all.end(), pieces.begin(), pieces.end());
  } while (pieces.size() == kBatch);
  return all;
}

std::vector<base::AddressRange> allocator_ranges() {
  std::vector<base::AddressRange> ranges;
  read_mappings([&](Mappings& mappings) {
    for (const Piece& piece : mappings.of_allocator.find(0, UINTPTR_MAX))
      ranges.push_back({piece.start, piece.end});
  });
  return ranges;
}

size_t region_count() noexcept {
  size_t size = 0;
  edit_mappings([&](Mappings& mappings) { size = mappings.map.size(); });
  return size;
}

}  // namespace nmtx::track
