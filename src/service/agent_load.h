// What Agent_OnAttach returns to whoever loads the agent into a live JVM: a Status, or this.
#pragma once

namespace nmtx::service {

// The JVM takes attach requests a little before it lets agents in. The caller may try again.
inline constexpr int kVmNotReady = 4;

}  // namespace nmtx::service
