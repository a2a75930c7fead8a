#include <cxxabi.h>

#include <cstdlib>
#include <new>

#include "platform/base/rust_symbols.h"
#include "platform/base/string_pool.h"
#include "platform/modules.h"

namespace nmtx::platform {

std::string_view demangle(std::string_view mangled) noexcept {
  const std::string_view pooled = base::intern(mangled);
  try {
    // First, since the older of Rust's forms is valid C++ too.
    if (const auto name = base::demangle_rust(mangled)) return base::intern(*name);
  } catch (const std::bad_alloc&) {
    base::count_lost_name();
    return pooled;
  }
  // Without this test a C function called "f" would become "float".
  if (!pooled.starts_with("_Z")) return pooled;
  constexpr int kOutOfMemory = -1;
  int status = 0;
  char* readable = abi::__cxa_demangle(pooled.data(), nullptr, nullptr, &status);
  if (status == kOutOfMemory) base::count_lost_name();
  if (readable == nullptr) return pooled;
  const std::string_view name = base::intern(readable);
  std::free(readable);
  return name;
}

}  // namespace nmtx::platform
