// Listens to the VM for what the tracker needs of it: its start and end, new classes and new threads.
#pragma once

#include <jni.h>

#include <stdexcept>

namespace nmtx::jni {

struct VmNotLive : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Gives the tracker the VM's driver. Call it before the tracker starts; only the first call acts.
// Throws std::runtime_error if the VM offers no JVMTI, and VmNotLive if it offers none just now.
void connect(JavaVM* vm);
bool is_connected() noexcept;

// Catches up with a VM that has started, once the tracker runs. It needs a Java thread. If `connect` came
// before the VM started, VMInit sees to this.
void catch_up(JavaVM* vm) noexcept;

}  // namespace nmtx::jni
