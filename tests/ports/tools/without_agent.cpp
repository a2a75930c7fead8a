// What jni/ supplies to the rest of the library, for a CPU that has no JVM to build it against.
#include "src/library/vm_creation.h"

void nmtx::jni::await_vm_creation() noexcept {}
