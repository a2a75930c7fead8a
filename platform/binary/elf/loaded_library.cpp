#include "platform/loaded_library.h"

#include <dlfcn.h>

namespace nmtx::platform {

void* loaded_library_symbol(const char* file_name, const char* name) {
  void* const library = dlopen(file_name, RTLD_LAZY | RTLD_NOLOAD);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

}  // namespace nmtx::platform
