#include "jni/jvmti/vm_symbols.h"

#include <algorithm>
#include <cstdlib>

#include "platform/ascii.h"
#include "platform/loaded_library.h"

namespace nmtx::jni {

void* vm_symbol(const std::string& name) {
  const char* const hidden = std::getenv("NMTX_HIDE_VM_SYMBOLS");
  if (hidden != nullptr && std::ranges::count(ascii::split(hidden, ", \t\r\n"), name) > 0) return nullptr;
  return platform::loaded_library_symbol("libjvm.so", name.c_str());
}

}  // namespace nmtx::jni
