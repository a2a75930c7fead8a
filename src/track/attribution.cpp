#include "src/track/attribution.h"

#include "platform/alternate_stack.h"
#include "platform/base/saved_errno.h"
#include "platform/base/word_cache.h"
#include "platform/modules.h"
#include "platform/stack.h"
#include "src/track/accounts.h"
#include "src/track/categories.h"
#include "src/track/cell_index.h"
#include "src/track/counters.h"
#include "src/track/host_runtime.h"
#include "src/track/thread_state.h"

namespace nmtx::track {

constinit CallerCache known_callers{};
constinit CallerCache no_callers{};

namespace {

// What one return address says about a call that is made below it. It is one word, and stays in a register.
class Verdict {
 public:
  enum Flag : uint64_t {
    kForCaller = uint64_t{1} << 32,  // it allocates on behalf of its caller
    kVmOnly = uint64_t{1} << 33,     // it is the VM's, and a frame further out may give the category
    kGenerated = uint64_t{1} << 34,
    kInVm = uint64_t{1} << 35,
    kMayServeUnsafe = uint64_t{1} << 36,
    kStripped = uint64_t{1} << 37,
    kIgnored = uint64_t{1} << 38,
  };

  // `account` is the one to charge if the walk ends here.
  explicit Verdict(AccountId account, uint64_t flags = 0) : word_(account | flags) {}

  AccountId account() const { return static_cast<AccountId>(word_); }
  bool is(uint64_t any_of) const { return (word_ & any_of) != 0; }
  bool decides() const { return !is(kForCaller | kVmOnly); }
  void set_if(bool condition, Flag flag) { word_ |= condition ? flag : uint64_t{0}; }

 private:
  uint64_t word_;
};
using enum Verdict::Flag;

constinit base::WordCache<Verdict, 12> verdicts;

Verdict judge_vm_function(const Run& run, const platform::Module& module, VmFunction function,
                          SiteKind kind) {
  const auto in = [&](std::string_view category) {
    return account_for(run, module.name, kind == SiteKind::ThreadStack ? category::kThread : category);
  };
  switch (function.says) {
    case VmFunction::Says::Unsafe:
      return Verdict(run.unsafe_account);
    case VmFunction::Says::Category:
      return Verdict(in(function.category), kInVm);
    case VmFunction::Says::ForCaller:
      return Verdict(in(category::kInternal), kInVm | kForCaller);
    case VmFunction::Says::RawAllocator:
      return Verdict(in(category::kInternal), kInVm | kForCaller | kMayServeUnsafe);
    case VmFunction::Says::Nameless:
      return Verdict(in(category::kInternal), kInVm | kVmOnly | kMayServeUnsafe);
    default:
      return Verdict(in(category::kInternal), kInVm | kVmOnly);
  }
}

Verdict judge(const Run& run, SiteKind kind, uintptr_t pc) {
  const base::SavedErrno saved;
  const std::string_view category =
      kind == SiteKind::ThreadStack ? category::kThread : category::kNativeLibraries;
  const platform::Module* module = platform::module_of_running_code(pc - 1);
  if (module == nullptr) return Verdict(account_for(run, owner::kGeneratedCode, category), kGenerated);

  const HostRuntime* runtime = host_runtime();
  const bool is_vm = runtime != nullptr && runtime->is_vm(*module);
  const bool is_runtime = module->role == platform::ModuleRole::LanguageRuntime;
  const bool filtered = kind == SiteKind::Malloc && run.filter.names_native_functions();
  // An ordinary library's symbols are left unread unless they are needed.
  const auto symbol = is_vm || is_runtime || filtered ? platform::symbol_at(*module, pc - 1) : std::nullopt;
  const std::string_view name = symbol ? symbol->name : std::string_view();

  Verdict verdict =
      is_vm ? judge_vm_function(run, *module, runtime->classify(name, kind), kind)
            : Verdict(account_for(run, module->name, category), is_runtime ? kForCaller : uint64_t{0});
  const FunctionRule rule = filtered && symbol ? run.filter.native_rule(name) : FunctionRule();
  const bool is_operator_new = is_runtime && (name.starts_with("_Znw") || name.starts_with("_Zna"));
  verdict.set_if(rule.allocates || is_operator_new, kStripped);
  verdict.set_if(rule.ignored, kIgnored);
  return verdict;
}

[[gnu::noinline]] Verdict judge_on_alternate_stack(const Run& run, SiteKind kind, uintptr_t pc) {
  Verdict verdict(0);
  platform::on_alternate_stack([&] { verdict = judge(run, kind, pc); });
  return verdict;
}

[[gnu::always_inline]] inline Verdict verdict_on(const Run& run, SiteKind kind, uintptr_t pc) {
  // The run is in the key, so that a verdict stored late cannot outlive it.
  const uint64_t key = pc ^ (uint64_t{run.number} * 4 + static_cast<uint64_t>(kind)) << 48;
  return verdicts.find_or(key, [&] {
    const Verdict verdict = judge_on_alternate_stack(run, kind, pc);
    verdicts.store(key, verdict);
    return verdict;
  });
}

void remember(const Run& run, uint64_t route, uint32_t head_or_shortcut) {
  const uint64_t entry = route << 16 | head_or_shortcut;
  std::atomic<uint64_t>& slot = known_callers[route % kCallerSlots];
  if (entry >> 16 != route || slot == entry) return;
  // Two busy callers that share a slot must not take turns at writing it.
  constexpr uint64_t kSeldom = 256;
  if (slot != 0 && this_thread.allocation_budget >= kSeldom) return;
  slot = entry;
  if (!run_state.shortcuts_allowed || latest_run() != &run) slot = 0;
}

// The account is a function of the return addresses from `cursor` to the frame at `last_sp`.
[[gnu::noinline]] void remember_route(const Run& run, platform::StackCursor cursor, uintptr_t last_sp,
                                      AccountId account) {
  constexpr int kMaxSteps = 4;
  uint64_t route = cursor.pc;
  for (int steps = 0; cursor.sp != last_sp; steps++) {
    const uint16_t shortcut = platform::shortcut_at(cursor.pc);
    if (steps == kMaxSteps || shortcut == 0 || platform::step(cursor) != platform::Step::Moved) return;
    remember(run, route, shortcut);
    route = extended_route(route, cursor.pc);
  }
  remember(run, route, head_of(account));
}

[[gnu::noinline]] AccountId qualified(const Run& run, AccountId account, const char* scope, bool ignored) {
  const base::SavedErrno saved;
  AccountKey key = accounts()[account].key;
  key.scope = scope;
  key.ignored = ignored;
  return account_for(run, key);
}

// Follows frames outwards from the first that is not stripped, until one takes the call as its own.
[[gnu::always_inline]] inline Verdict find_owner(const Run& run, SiteKind kind, platform::StackCursor& cursor,
                                                 Verdict verdict) {
  constexpr int kMaxFrames = 16;
  constexpr int kMaxUnsafeFrames = 2;
  Verdict fallback = verdict;
  bool only_raw_allocators = kind == SiteKind::Malloc;
  for (int frames = 1; frames < kMaxFrames; frames++) {
    only_raw_allocators = only_raw_allocators && verdict.is(kMayServeUnsafe) && frames <= kMaxUnsafeFrames;
    if (verdict.is(kInVm) && !fallback.is(kVmOnly)) fallback = verdict;
    if (platform::step(cursor) != platform::Step::Moved) break;
    verdict = verdict_on(run, kind, cursor.pc);
    if (verdict.is(kGenerated)) return only_raw_allocators ? Verdict(run.unsafe_account) : fallback;
    if (!verdict.decides()) continue;
    const bool left_vm_work =
        fallback.is(kVmOnly) && !verdict.is(kInVm) && verdict.account() != run.unsafe_account;
    return left_vm_work ? fallback : verdict;
  }
  return fallback;
}

}  // namespace

[[gnu::flatten]] Attribution attribute(const Run& run, SiteKind kind, const platform::StackCursor& start,
                                       uintptr_t caller_pc) noexcept {
  platform::StackCursor cursor{start.pc, start.sp, start.fp};
  Verdict top = verdict_on(run, kind, caller_pc);
  Verdict owner = top;
  uintptr_t first_pc = caller_pc;
  const auto is_for_fast_path = [&] {
    return kind == SiteKind::Malloc && !top.is(kIgnored) && owner.account() < kInlineAccounts &&
           this_thread.scope == nullptr && run_state.shortcuts_allowed;
  };
  if (top.decides() && !top.is(kStripped)) {
    if (is_for_fast_path()) remember(run, caller_pc, head_of(top.account()));
  } else if (platform::step_to(cursor, caller_pc)) {
    const platform::StackCursor first = cursor;
    while (top.is(kStripped) && platform::step(cursor) == platform::Step::Moved) {
      first_pc = cursor.pc;
      top = verdict_on(run, kind, cursor.pc);
      // Java code has no library to charge, so the allocator function keeps what it allocates for it.
      if (!top.is(kGenerated)) owner = top;
    }
    if (!top.decides()) owner = find_owner(run, kind, cursor, top);
    // The VM's own routes are long and many, and would crowd out the rest.
    if (is_for_fast_path() && !owner.is(kInVm)) remember_route(run, first, cursor.sp, owner.account());
  }
  // The VM allocates for itself at times of its own choosing, which is no doing of the scope's.
  const char* scope = owner.is(kInVm) ? nullptr : this_thread.scope;
  const bool is_qualified = scope != nullptr || top.is(kIgnored);
  return {is_qualified ? qualified(run, owner.account(), scope, top.is(kIgnored)) : owner.account(),
          owner.is(kInVm),
          {first_pc, {start.pc, start.sp, start.fp}}};
}

void forget_callers() noexcept {
  verdicts.clear();
  for (std::atomic<uint64_t>& slot : known_callers) {
    if (slot != 0) slot = 0;
  }
}

}  // namespace nmtx::track
