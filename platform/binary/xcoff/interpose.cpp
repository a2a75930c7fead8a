// A call to another module loads the address of the callee's descriptor from a slot in the caller's TOC, so
// one store redirects it. Nothing announces a new module, so dlopen is hooked too: on AIX its search does not
// depend on the caller. Calls inside libc, and those made by a new module's constructors, go through no
// patched slot.
#include "platform/interpose.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "platform/base/immortal.h"
#include "platform/base/mutex.h"
#include "platform/base/saved_errno.h"
#include "platform/binary/xcoff/xcoff_module.h"
#include "platform/forks.h"
#include "platform/os/aix/system.h"

namespace nmtx::platform {
namespace {

// The thread library allocates under locks that the hooks' own calls into it may need.
bool is_left_alone(const Module& module) {
  return module.role == ModuleRole::Tracker || module.name.starts_with("libc.a(") ||
         module.name.starts_with("libpthread");
}

// It never calls the loader under its lock, and never writes while a dlclose may be taking a module away.
class Patcher {
 public:
  void set_hooks(std::vector<Hook> hooks) {
    const std::lock_guard lock(mutex_);
    hooks_ = std::move(hooks);
  }

  // Returns the names of the modules whose slots could not be listed.
  std::vector<std::string_view> patch_modules() {
    const std::lock_guard lock(mutex_);
    std::vector<std::string_view> missed;
    if (hooks_.empty() || unloads_under_way_ > 0) return missed;
    refresh_modules();
    std::map<uint32_t, Slots> listed;
    for (const aix::XcoffModule* module : aix::loaded_modules()) {
      if (is_left_alone(*module)) continue;
      const auto known = slots_.find(module->id);
      const std::optional<Slots> slots = known != slots_.end() ? known->second : slots_to_patch(*module);
      if (!slots) {
        missed.push_back(module->name);
        continue;
      }
      std::ranges::for_each(*slots, [&](void** slot) { patch(slot); });
      listed[module->id] = *slots;
    }
    slots_ = std::move(listed);
    return missed;
  }

  void count_unloads(int change) {
    const std::lock_guard lock(mutex_);
    unloads_under_way_ += change;
  }

 private:
  using Slots = std::vector<void**>;

  std::optional<Slots> slots_to_patch(const aix::XcoffModule& module) const {
    const auto addresses = module.import_slots();
    if (!addresses) return std::nullopt;
    Slots slots;
    for (const uintptr_t address : *addresses) {
      auto* slot = reinterpret_cast<void**>(address);
      if (std::ranges::count(hooks_, __atomic_load_n(slot, __ATOMIC_SEQ_CST), &Hook::original) > 0) {
        slots.push_back(slot);
      }
    }
    return slots;
  }

  // A slot is judged by what it holds, so a reloaded module is patched again and another tool's hook is left.
  void patch(void** slot) const {
    for (const Hook& hook : hooks_) {
      if (__sync_bool_compare_and_swap(slot, hook.original, hook.replacement)) return;
    }
  }

  base::Mutex mutex_{base::LockRank::ImportPatcher};
  std::vector<Hook> hooks_;
  std::map<uint32_t, Slots> slots_;  // by module
  int unloads_under_way_ = 0;
};

Patcher& patcher() { return base::immortal<Patcher>(); }

// Set before any slot leads to the hooks below.
void* (*original_dlopen)(const char*, int) = nullptr;
int (*original_dlclose)(void*) = nullptr;

void* dlopen_hook(const char* path, int mode) {
  void* handle = original_dlopen(path, mode);
  if (handle != nullptr) refresh_hooks();
  return handle;
}

int dlclose_hook(void* handle) {
  if (in_forked_child()) return original_dlclose(handle);
  patcher().count_unloads(+1);
  const int result = original_dlclose(handle);
  patcher().count_unloads(-1);
  refresh_hooks();
  return result;
}

template <typename Function>
void add_hook(std::vector<Hook>& hooks, const char* name, Function*& original, Function* replacement) {
  void* bound = bound_function(name);
  original = reinterpret_cast<Function*>(bound);
  if (bound != nullptr) hooks.push_back({name, bound, reinterpret_cast<void*>(replacement)});
}

const Module* own_module() { return module_of_running_code(reinterpret_cast<uintptr_t>(&dlopen_hook)); }

const Module* first_copy() {
  return module_of_running_code(reinterpret_cast<uintptr_t>(aix::system::global_symbol("nmtx_api")));
}

}  // namespace

void* bound_function(const char* name) noexcept {
  void* global = aix::system::global_symbol(name);
  return global != nullptr ? global : libc_function(name);
}

void* libc_function(const char* name) noexcept {
  void* function = aix::system::library_symbol("libc.a(shr_64.o)", name);
  return function != nullptr ? function : aix::system::library_symbol("libpthread.a(shr_xpg5_64.o)", name);
}

std::vector<std::string> install_hooks(std::span<const Hook> hooks) {
  std::vector<Hook> all(hooks.begin(), hooks.end());
  add_hook(all, "dlopen", original_dlopen, dlopen_hook);
  add_hook(all, "dlclose", original_dlclose, dlclose_hook);
  patcher().set_hooks(std::move(all));

  std::vector<std::string> failures;
  for (const std::string_view name : patcher().patch_modules()) {
    failures.push_back("The imports of " + std::string(name) +
                       " could not be listed, so its calls are missed.");
  }
  if (aix::loaded_modules().empty())
    failures.emplace_back("The loader lists no modules, so every call is missed.");
  return failures;
}

void refresh_hooks() noexcept try {
  if (in_forked_child()) return;
  const base::SavedErrno saved;
  refresh_modules();
  patcher().patch_modules();
} catch (const std::bad_alloc&) {
  // The next call tries again.
}

void* earlier_copy_symbol(const char* name) noexcept {
  const Module* own = own_module();
  if (own == nullptr) return nullptr;
  // Two copies that race here agree, since the global scope has one order.
  aix::system::library_symbol(own->path.data(), name);
  const Module* first = first_copy();
  return first != nullptr && first != own ? aix::system::library_symbol(first->path.data(), name) : nullptr;
}

bool is_first_copy() noexcept { return first_copy() == nullptr || first_copy() == own_module(); }

}  // namespace nmtx::platform
