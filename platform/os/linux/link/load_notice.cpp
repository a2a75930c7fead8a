// Linked into libnmtx.so alone, so that programs which link the platform layer do not export the symbol.
#include "platform/binary/elf/redirect.h"

namespace nmtx::platform {
void library_starting() noexcept;
}

extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  nmtx::platform::library_starting();
  nmtx::platform::redirect_starting_library(__builtin_return_address(0));
}
