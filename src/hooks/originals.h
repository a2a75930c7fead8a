// What the groups of hooks share: finding the function that a hook stands in for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "platform/interpose.h"
#include "platform/modules.h"

namespace nmtx::hooks {

// Must be inlined into the hook itself.
[[gnu::always_inline]] inline uintptr_t caller_pc() {
  return reinterpret_cast<uintptr_t>(__builtin_return_address(0));
}

class HookList {
 public:
  // Keeps what `find` gives for `name` in `original`, and hooks it. A function that the system lacks, or that
  // has a hook already, is left out.
  template <typename Find, typename Function, typename Replacement>
  void add(Find find, const char* name, Function*& original, Replacement* replacement) {
    original = reinterpret_cast<Function*>(add(name, find(name), reinterpret_cast<void*>(replacement)));
  }

  std::vector<platform::Hook> hooks;

 private:
  [[gnu::noinline]] void* add(std::string_view name, void* original, void* replacement) {
    const auto is_same = [&](const platform::Hook& hook) {
      return hook.original == original && hook.name == name;
    };
    if (original != nullptr && std::ranges::none_of(hooks, is_same))
      hooks.push_back({name.data(), original, replacement});
    return original;
  }
};

void add_fast_hooks(HookList& list);
void add_allocation_hooks(HookList& list);
void add_mapping_hooks(HookList& list);
void add_thread_hooks(HookList& list);

}  // namespace nmtx::hooks
