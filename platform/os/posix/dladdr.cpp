// dladdr, made from what each system tells of its modules.
#include "platform/base/mutex.h"
#include "platform/forks.h"
#include "platform/modules.h"

namespace nmtx::platform {

const Module* module_now_at(uintptr_t address) noexcept {
  if (base::lock_was_inherited()) return nullptr;
  if (in_forked_child()) return module_of_running_code(address);
  refresh_modules();
  return module_at(address);
}

bool dladdr(const void* address, AddressInfo& info) noexcept {
  const Module* module = module_now_at(reinterpret_cast<uintptr_t>(address));
  if (module == nullptr) return false;
  info = {module->path.data(), reinterpret_cast<const void*>(module->start)};
  if (const std::optional<Symbol> symbol = symbol_at(*module, code_address(address))) {
    info.symbol_name = demangle(symbol->name).data();
    info.symbol_address = reinterpret_cast<const void*>(symbol->start);
  }
  return true;
}

}  // namespace nmtx::platform
