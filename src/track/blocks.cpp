#include "src/track/blocks.h"

#include <algorithm>

#include "platform/base/immortal.h"
#include "platform/base/saved_errno.h"
#include "platform/coarse_clock.h"
#include "platform/stack.h"
#include "src/track/accounts.h"
#include "src/track/call_stack.h"
#include "src/track/counters.h"
#include "src/track/enough_stack.h"
#include "src/track/health.h"
#include "src/track/run.h"
#include "src/track/sampler.h"
#include "src/track/sites.h"
#include "src/track/thread_registry.h"

namespace nmtx::track {

constinit CellIndex cell_index;

SideTable& side_table() noexcept { return base::immortal<SideTable>(); }

namespace {

constexpr uint8_t kCallsFirst = 64;

// The slowest path. Inside it the thread's calls pass through; on the way out the fast path is opened again.
class CarefulPath {
 public:
  CarefulPath() : was_in_hook_(std::exchange(this_thread.in_hook, true)) {
    close_fast_path(this_thread);
    if (std::exchange(this_thread.tallies_changed, false)) publish_tallies(this_thread);
  }

  ~CarefulPath() {
    if (!was_in_hook_ && !this_thread.untracked) ring_due_alarm();
    this_thread.in_hook = was_in_hook_;
    const Run* run = counting_run();
    if (run != nullptr && run_state.shortcuts_allowed && has_tallies()) open_fast_path(*run);
  }

  CarefulPath(const CarefulPath&) = delete;
  CarefulPath& operator=(const CarefulPath&) = delete;

  // Passes `size` bytes, and returns the block's weight as a sample, or 0.
  static double sample(const Run& run, uint64_t size) {
    if (samples_everything(run)) return 1;
    prepare_sampler(run);
    if (size < this_thread.until_sample) {
      this_thread.until_sample -= size;
      return 0;
    }
    draw_distance(run);
    return run.settings.mode == Mode::Detail ? sample_weight(size, run.settings.sample_interval) : 0;
  }

 private:
  static void draw_distance(const Run& run) {
    const bool samples = run.settings.mode == Mode::Detail;
    this_thread.until_sample =
        samples ? draw_sample_distance(this_thread.random, run.settings.sample_interval) : INT64_MAX;
  }

  static void prepare_sampler(const Run& run) {
    static constinit std::atomic<uint64_t> seeds{0};
    if (this_thread.run == run.number) return;
    this_thread.run = run.number;
    this_thread.random = base::hash_of(seeds++, run.started_ms, &this_thread);
    draw_distance(run);
  }

  // A thread that hardly allocates gets none. Nor does one whose first call comes after its exit handlers,
  // which could never give them back.
  static bool has_tallies() {
    if (this_thread.tallies != nullptr) return true;
    if (this_thread.exiting || ++this_thread.calls_without_tallies != kCallsFirst) return false;
    return platform::on_alternate_stack([] { return watch_thread_exit() && acquire_tallies(this_thread); });
  }

  static void open_fast_path(const Run& run) {
    prepare_sampler(run);
    this_thread.callers = (this_thread.scope == nullptr ? known_callers : no_callers).data();
    this_thread.allocation_budget = std::min({this_thread.until_sample, kPublishStep, run.limits.room()});
    this_thread.until_sample -= this_thread.allocation_budget;
    this_thread.free_budget = kPublishStep;
    this_thread.tallies_changed = true;
  }

  base::SavedErrno saved_errno_;
  bool was_in_hook_;
};

std::optional<Block> take_from_cell(Cell* cell, uintptr_t address) {
  const uint32_t head = cell != nullptr ? cell->load(std::memory_order_relaxed) : 0;
  if (head < kHeadBit) return std::nullopt;
  const uint64_t size = read_size(cell, head);
  cell->store(0, std::memory_order_relaxed);
  return head == kDescribedHead ? side_table().remove(address) : Block{address, size, account_of(head)};
}

std::optional<Block> take_from_index(uintptr_t address) {
  const std::optional<Block> small = take_from_cell(cell_index.find(address), address);
  return small ? small : side_table().remove(address);
}

void count_out(const Block& block) {
  if (block.site != 0) remove_sample(block);
  count_free(block.account, block.size);
}

void count_missed_free(const std::optional<Block>& stale) {
  if (!stale) return;
  count(Event::MissedFree);
  accounts()[stale->account].approximate = true;
  count_out(*stale);
}

// Other allocators give each thread pages of its own for each size, and many threads hardly allocate.
bool is_among_threads_first() {
  return cell_index.grain() == CellIndex::Grain::Dense && run_state.shortcuts_allowed &&
         this_thread.tallies == nullptr && this_thread.calls_without_tallies < kCallsFirst;
}

// A block that may lie alone gets no cell, since each would make a page of cells resident.
bool put_in_index(const Block& block) {
  const bool is_alone = block.size >= kLargeBlock || is_among_threads_first();
  Cell* cell = is_alone ? cell_index.find(block.address) : cell_index.find_or_make(block.address);
  count_missed_free(take_from_cell(cell, block.address));
  if (cell != nullptr && !is_alone && block.site == 0 && block.account < kInlineAccounts) {
    write_block(cell, head_of(block.account), block.size);
    return true;
  }
  const SideTable::Insertion insertion = side_table().insert(block);
  count_missed_free(insertion.displaced);
  if (insertion.stored && cell != nullptr && !is_alone)
    cell->store(kDescribedHead, std::memory_order_relaxed);
  return insertion.stored;
}

void count_lost(const Block& block) {
  count(Event::LostBlock);
  accounts()[block.account].approximate = true;
}

template <typename Change>
AccountId changed_account(const Run& run, AccountId account, Change change) {
  if (account == run.overflow_account) return account;
  AccountKey key = accounts()[account].key;
  change(key);
  return account_for(run, key);
}

void set_ignored(const Run& run, Block& block, bool ignored) {
  block.account = changed_account(run, block.account, [&](AccountKey& key) { key.ignored = ignored; });
}

// Apart, so that only a call that takes a stack needs the room for one.
[[gnu::noinline]] void consult_stack(const Run& run, Block& block, const StackStart& start, bool is_new) try {
  const CallStack stack(run, start, block.size);
  if (is_new && stack.is_ignored()) set_ignored(run, block, true);
  if (block.weight == 0 || accounts()[block.account].key.ignored) return;
  block.site = site_for(SiteKind::Malloc, stack.intern(), block.account);
  block.born_s = static_cast<uint32_t>((platform::coarse_ms() - run.started_ms) / 1000);
} catch (const std::bad_alloc&) {
  count(Event::LostStack);
}

// Whether a block is ignored is settled when it is first allocated, so that no total can lose what it never
// had.
[[gnu::noinline]] void book_carefully(const Run& run, Block block, const StackStart& start,
                                      std::optional<bool> ignored) {
  const CarefulPath path;
  block.weight = static_cast<float>(CarefulPath::sample(run, block.size));
  if (ignored) set_ignored(run, block, *ignored);
  if (block.weight != 0 || run.filter.names_java_methods())
    with_enough_stack(run, [&] { consult_stack(run, block, start, !ignored); });
  if (!put_in_index(block)) return count_lost(block);
  if (block.site != 0) add_sample(block);
  count_allocation(block.account, block.size);
  if (const LimitSet limits = accounts()[block.account].limits) run.limits.judge(limits, block.size);
}

[[gnu::noinline]] AccountId labelled(const Run& run, AccountId account, const Label& label) {
  const base::SavedErrno saved;
  return changed_account(run, account, [&](AccountKey& key) {
    key.category = label.category;
    if (label.owner != nullptr) key.owner = label.owner;
  });
}

[[gnu::always_inline]] inline Attribution attribute_block(const Run& run, uintptr_t caller_pc,
                                                          const Label* label) {
  const platform::StackCursor cursor = platform::caller_cursor();
  Attribution found = attribute(run, SiteKind::Malloc, cursor, caller_pc);
  if (label != nullptr) found.account = labelled(run, found.account, *label);
  return found;
}

[[gnu::always_inline]] inline void book(void* pointer, uint64_t size, uintptr_t caller_pc, const Label* label,
                                        std::optional<bool> ignored) {
  const Run* run = counting_run();
  if (run == nullptr || pointer == nullptr) return;
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const auto [account, by_vm, start] = attribute_block(*run, caller_pc, label);
  const bool is_plain =
      within_budget(size) && account < kInlineAccounts && !ignored && run_state.shortcuts_allowed;
  if (is_plain && book_in_cell(cell_index.find(address), head_of(account), size)) return;
  book_carefully(*run, {address, size, account}, start, ignored);
}

// Frees are booked even while tracking is stopped, so that the index is right if it starts again.
bool books_frees() { return latest_run() != nullptr && !in_forked_child(); }

// As the fast path would, for a block that has left the index already.
bool tally_free(const Block& block) {
  if (block.site != 0 || block.account >= kInlineAccounts || block.size >= this_thread.free_budget)
    return false;
  this_thread.free_budget -= block.size;
  platform::add_to_own(this_thread.tallies[block.account].freed_bytes, block.size);
  platform::add_to_own(this_thread.tallies[block.account].freed_blocks, 1);
  return true;
}

void book_taken_free(const std::optional<Block>& block) {
  if (!block || tally_free(*block)) return;
  const CarefulPath path;
  count_out(*block);
}

}  // namespace

[[gnu::noinline]] void* book_allocation(void* block, uint64_t size, uintptr_t caller_pc,
                                        const Label* label) noexcept {
  book(block, size, caller_pc, label, std::nullopt);
  return block;
}

[[gnu::noinline]] void* book_by_route(void* block, uint64_t size, uintptr_t caller_pc) noexcept {
  platform::StackCursor cursor = platform::caller_cursor();
  if (cursor.pc == caller_pc && within_budget(size) && block != nullptr) {
    uint64_t route = caller_pc;
    uint32_t known = known_about(route);
    while (known != 0 && known < kHeadBit && platform::step_by_shortcut(cursor, known)) {
      route = extended_route(route, cursor.pc);
      known = known_about(route);
    }
    if (known >= kHeadBit &&
        book_in_cell(cell_index.find_sparse(reinterpret_cast<uintptr_t>(block)), known, size))
      return block;
  }
  return book_allocation(block, size, caller_pc);
}

// The VM does not survive a failed malloc of its own, so those count towards a limit but are never refused.
[[gnu::noinline]] bool limit_refuses(const Request& request, const Block& old) noexcept {
  const Run* run = counting_run();
  if (run == nullptr || request.size == 0 || within_budget(request.size)) return false;
  const Attribution found = attribute_block(*run, request.caller_pc, request.label);
  const LimitSet limits = accounts()[found.account].limits;
  if (found.by_vm || limits == 0) return false;
  const CarefulPath path;
  if (with_enough_stack(*run, [&] { return aborts_without_memory(request.caller_pc); })) return false;
  const bool refused = run->limits.refuse(limits, request.size, accounts()[old.account].limits, old.size);
  if (refused) count(Event::RefusedAllocation);
  return refused;
}

void book_free(void* block) noexcept { Reallocation(block).freed(); }

Reallocation::Reallocation(void* block) noexcept {
  if (block != nullptr && books_frees()) old_ = take_from_index(reinterpret_cast<uintptr_t>(block));
}

void Reallocation::failed() noexcept {
  if (!old_) return;
  const CarefulPath path;
  if (put_in_index(*old_)) return;
  count_lost(*old_);
  count_out(*old_);
}

void Reallocation::freed() noexcept { book_taken_free(old_); }

[[gnu::noinline]] void Reallocation::moved(void* block, const Request& request) noexcept {
  std::optional<bool> ignored;
  if (old_ && !latest_run()->settings.ignore_functions.empty())
    ignored = accounts()[old_->account].key.ignored;
  if (ignored == true) count(Event::IgnoredReallocation);
  freed();
  book(block, request.size, request.caller_pc, request.label, ignored);
}

BlockWalk::BlockWalk() : described_(side_table().sorted_blocks()) {}

void BlockWalk::visit(uintptr_t start, uintptr_t end,
                      const std::function<void(std::span<const Block>)>& visit) const {
  constexpr size_t kBatch = 256;
  std::vector<Block> batch;
  batch.reserve(kBatch);
  const auto add = [&](const Block& block) {
    batch.push_back(block);
    if (batch.size() < kBatch) return;
    visit(batch);
    batch.clear();
  };
  auto described = std::ranges::lower_bound(described_, start, {}, &Block::address);
  const auto add_described_before = [&](uintptr_t limit) {
    for (; described != described_.end() && described->address < limit; ++described) add(*described);
  };
  if (latest_run() != nullptr) {
    cell_index.for_each(start, end, [&](uintptr_t address, AccountId account, uint64_t size) {
      add_described_before(address);
      add({address, size, account});
    });
  }
  add_described_before(end);
  if (!batch.empty()) visit(batch);
}

}  // namespace nmtx::track
