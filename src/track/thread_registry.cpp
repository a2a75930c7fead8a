#include "src/track/thread_registry.h"

#include <pthread.h>

#include <map>
#include <mutex>

#include "platform/base/immortal.h"
#include "platform/base/mutex.h"
#include "platform/base/saved_errno.h"
#include "platform/existing_threads.h"
#include "platform/threads.h"
#include "src/track/accounts.h"
#include "src/track/attribution.h"
#include "src/track/call_stack.h"
#include "src/track/categories.h"
#include "src/track/counters.h"
#include "src/track/health.h"
#include "src/track/inventory.h"
#include "src/track/names.h"
#include "src/track/run.h"
#include "src/track/sites.h"

namespace nmtx::track {
namespace {

constexpr std::string_view kUnknownStarter = "(older threads)";

constexpr size_t kMaxEndedThreads = size_t{1} << 17;

using Records = std::map<uint64_t, ThreadRecord>;

struct Registry {
  base::Mutex mutex;
  Records records;
  Records ended;  // by the top of the stack; no two overlap
};

void forget_ended_threads_in(uintptr_t low, uintptr_t high) {
  Records& ended = base::immortal<Registry>().ended;
  for (auto at = ended.upper_bound(low); at != ended.end() && at->second.stack_low < high;)
    at = ended.erase(at);
}

template <typename Use>
void with_records(Use use) {
  if (latest_run() == nullptr || in_forked_child()) return;
  auto& registry = base::immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  use(registry.records);
}

template <typename Edit>
void edit_records(Edit edit) noexcept {
  try {
    with_records(edit);
  } catch (const std::bad_alloc&) {
    count(Event::LostRegion);
  }
}

void note_own_stack(uintptr_t low, uintptr_t high) {
  this_thread.stack_low = low;
  this_thread.stack_high = high;
}

void on_thread_exit(void*) {
  this_thread.exiting = true;
  if (in_forked_child()) return;
  const platform::SignalsDeferred deferred;
  release_tallies(this_thread);
  edit_records([](Records& records) {
    auto node = records.extract(platform::current_thread_id());
    if (node.empty()) return;
    forget_ended_threads_in(node.mapped().stack_low, node.mapped().stack_high);
    node.key() = node.mapped().stack_high;
    if (Records& ended = base::immortal<Registry>().ended; ended.size() < kMaxEndedThreads)
      ended.insert(std::move(node));
  });
}

}  // namespace

bool watch_thread_exit() noexcept {
  const Untracked untracked;
  static const std::optional<pthread_key_t> key = []() -> std::optional<pthread_key_t> {
    pthread_key_t made;
    return pthread_key_create(&made, on_thread_exit) == 0 ? std::optional(made) : std::nullopt;
  }();
  return key && pthread_setspecific(*key, &this_thread) == 0;
}

std::optional<ThreadOrigin> describe_thread_start(const platform::StackCursor& cursor,
                                                  uintptr_t caller_pc) noexcept try {
  const Run* run = counting_run();
  if (run == nullptr) return std::nullopt;
  const base::SavedErrno saved;
  const Untracked untracked;
  const auto [account, by_vm, start] = attribute(*run, SiteKind::ThreadStack, cursor, caller_pc);
  if (run->settings.mode != Mode::Detail) return ThreadOrigin{account};
  return ThreadOrigin{account, site_for(SiteKind::ThreadStack, CallStack(*run, start).intern(), account)};
} catch (const std::bad_alloc&) {
  count(Event::LostRegion);
  return std::nullopt;
}

void book_current_thread(ThreadOrigin origin) noexcept {
  const base::SavedErrno saved;
  const Untracked untracked;
  const uint64_t id = platform::current_thread_id();
  const platform::StackBounds stack = platform::current_stack_bounds();
  if (stack.high == 0 || !watch_thread_exit()) return count(Event::LostRegion);
  note_own_stack(stack.low, stack.high);
  count_reservation(origin.site, stack.high - stack.low);
  edit_records([&](Records& records) {
    forget_ended_threads_in(stack.low, stack.high);
    records[id] = {id, stack.low, stack.high, origin.account, origin.site};
  });
}

void label_thread(uint64_t id, uintptr_t stack_low, uintptr_t stack_high, std::string_view name) noexcept {
  edit_records([&](Records& records) {
    ThreadRecord& record = records[id];
    if (record.account == 0)
      record = {id, stack_low, stack_high, account_for(*latest_run(), kUnknownStarter, category::kThread)};
    record.name = name.substr(0, kLongestName);
  });
}

void label_older_threads() {
  for (const platform::ExistingThread& thread : platform::existing_threads()) {
    if (thread.id == platform::current_thread_id()) note_own_stack(thread.stack.low, thread.stack.high);
    edit_records([&](Records& records) {
      records.try_emplace(thread.id,
                          ThreadRecord{thread.id, thread.stack.low, thread.stack.high,
                                       account_for(*latest_run(), kUnknownStarter, category::kThread)});
    });
  }
}

void rename_thread(uint64_t id, std::string_view name) noexcept {
  edit_records([&](Records& records) {
    if (const auto known = records.find(id); known != records.end())
      known->second.name = name.substr(0, kLongestName);
  });
}

void label_current_thread(std::string_view name) noexcept {
  if (latest_run() == nullptr || this_thread.exiting || in_forked_child()) return;
  const Untracked untracked;
  this_thread.name = name.empty() ? nullptr : intern_thread_name(name);
  const uint64_t id = platform::current_thread_id();
  if (this_thread.stack_high == 0) {
    const platform::StackBounds stack = platform::current_stack_bounds();
    note_own_stack(stack.low, stack.high);
  }
  if (watch_thread_exit()) label_thread(id, this_thread.stack_low, this_thread.stack_high, name);
}

void forget_thread(uint64_t id) noexcept {
  edit_records([&](Records& records) { records.erase(id); });
}

void carry_threads_over() noexcept {
  edit_records([](Records& records) {
    forget_ended_threads_in(0, UINTPTR_MAX);
    for (auto& [id, record] : records) {
      record.account = account_for(*latest_run(), accounts()[record.account].key.owner, category::kThread);
      record.site = 0;
    }
  });
}

std::vector<ThreadRecord> ended_threads() {
  std::vector<ThreadRecord> list;
  with_records([&](Records&) {
    for (const auto& [top, record] : base::immortal<Registry>().ended) list.push_back(record);
  });
  return list;
}

std::vector<ThreadRecord> threads() {
  std::vector<ThreadRecord> list;
  with_records([&](Records& records) {
    std::erase_if(records, [](const auto& entry) {
      return accounts()[entry.second.account].key.owner == kUnknownStarter &&
             !platform::thread_exists(entry.first);
    });
    list.reserve(records.size());
    for (const auto& [id, record] : records) list.push_back(record);
  });
  return list;
}

}  // namespace nmtx::track
