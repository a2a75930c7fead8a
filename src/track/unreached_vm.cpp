#include "src/track/unreached_vm.h"

#include "platform/modules.h"
#include "src/track/host_runtime.h"

namespace nmtx::track {

bool vm_is_unreached() noexcept {
  if (host_runtime() != nullptr) return false;
  for (uint32_t id = 1; const platform::Module* module = platform::module_by_id(id); id++) {
    if (module->name == "libjvm.so" && platform::module_at(module->start) == module) return true;
  }
  return false;
}

}  // namespace nmtx::track
