// What the names of HotSpot's functions tell of the memory that is allocated below them.
#pragma once

#include <string_view>

#include "src/tracker/vm_driver.h"

namespace nmtx::jni {

// Safe inside a hook.
tracker::VmFunction classify_vm_function(std::string_view mangled, SiteKind kind) noexcept;

}  // namespace nmtx::jni
