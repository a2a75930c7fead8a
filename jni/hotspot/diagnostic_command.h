// Runs HotSpot's jcmd commands from inside, without the thousand classes that its MBean would load.
#pragma once

#include <jni.h>

#include <string>

namespace nmtx::jni {

// Call it on a Java thread. Throws std::runtime_error if the VM has no such command or no way to run it.
std::string run_diagnostic_command(JavaVM* vm, const char* command);

}  // namespace nmtx::jni
