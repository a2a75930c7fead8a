// A JVM that is tracked without the tracker's Java side: its heap then looks like any other mapping.
#pragma once

namespace nmtx::track {

// How `statistics` names it among what is degraded.
inline constexpr const char* kJavaSideFeature = "the Java side";
inline constexpr const char* kJavaSideReason =
    "it has not started, so there are no Java frames, and the Java heap can pass for a native leak; `nmtx "
    "PID "
    "attach` starts it";

// Whether a JVM's library is loaded, and yet there is no host runtime.
bool vm_is_unreached() noexcept;

}  // namespace nmtx::track
