// What the preloaded library needs from jni/.
#pragma once

namespace nmtx::jni {

// Has a JVM that this process comes to create tracked from its start. It allocates nothing.
void await_vm_creation() noexcept;

}  // namespace nmtx::jni
