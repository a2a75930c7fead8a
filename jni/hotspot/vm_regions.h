// Finds the regions that the VM reserved before the hooks were in, or from code that has no symbols.
#pragma once

#include <jni.h>

namespace nmtx::jni {

void label_vm_regions(JavaVM* vm);

}  // namespace nmtx::jni
