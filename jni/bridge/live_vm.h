// Starts the tracker in a VM that is running already: for an attach, jcmd, the jar and the preload.
#pragma once

#include <jni.h>

#include <string_view>

namespace nmtx::jni {

// These need a Java thread, and throw as read_flags, connect and service::start do.

// False if tracking was running already, or the flags turn it off.
bool start_in_live_vm(JavaVM* vm, std::string_view options);

// The same with no options, unless tracking has been turned off or shut down.
void start_in_live_vm_by_default(JavaVM* vm);

// Records that -agentpath has had its say.
void note_agent_loaded() noexcept;
bool agent_has_loaded() noexcept;

}  // namespace nmtx::jni
