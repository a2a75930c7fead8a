#include "platform/binary/elf/cfi_step.h"

#include "platform/alternate_stack.h"
#include "platform/base/mutex.h"
#include "platform/binary/elf/elf_module.h"

namespace nmtx::platform {
namespace {

FrameRule read_frame_rule(uintptr_t return_address) {
  // After a call that never returns, the return address is in the next function.
  const uintptr_t call = return_address - 1;
  const auto* module = static_cast<const ElfModule*>(module_of_running_code(call));
  if (module == nullptr || module->unwind_index == nullptr) return kNoCaller;
  return find_frame_rule(module->unwind_segment, module->unwind_index, call);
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
