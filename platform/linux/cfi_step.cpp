#include "platform/linux/cfi_step.h"

#include "platform/alternate_stack.h"
#include "platform/base/mutex.h"
#include "platform/coarse_clock.h"
#include "platform/linux/elf_module.h"

namespace nmtx::platform {
namespace {

// libjvm's are 1.4 MB, and a few searches would make all of them resident. New rules come in bursts, so this
// waits between releases.
void release_unwind_tables(const ElfModule& module) {
  constexpr size_t kWorthReleasing = size_t{256} << 10;
  constexpr int64_t kPauseMs = 4;
  const std::span tables(module.unwind_index, module.unwind_segment.data() + module.unwind_segment.size());
  const int64_t now = coarse_ms();
  if (tables.size() < kWorthReleasing || now - module.unwind_tables_released_ms < kPauseMs) return;
  module.unwind_tables_released_ms = now;
  release_file_pages(tables);
}

FrameRule read_frame_rule(uintptr_t return_address) {
  // After a call that never returns, the return address is in the next function.
  const uintptr_t call = return_address - 1;
  const auto* module = static_cast<const ElfModule*>(module_of_running_code(call));
  if (module == nullptr || module->unwind_index == nullptr) return kNoCaller;
  const FrameRule rule = find_frame_rule(module->unwind_segment, module->unwind_index, call);
  release_unwind_tables(*module);
  return rule;
}

}  // namespace

constinit base::WordCache<FrameRule, 13> frame_rules;

FrameRule learn_frame_rule(uintptr_t return_address) noexcept {
  // A child may go on along the fast path, which comes here.
  if (base::lock_was_inherited() || base::locks_held > 0) return kNoCaller;
  const FrameRule rule = on_alternate_stack([=] { return read_frame_rule(return_address); });
  frame_rules.store(return_address, rule);
  return rule;
}

void forget_frame_rules() noexcept { frame_rules.clear(); }

}  // namespace nmtx::platform
