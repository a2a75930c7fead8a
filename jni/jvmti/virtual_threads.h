// Scopes of virtual threads. The tracker keeps one scope for each OS thread, so that of a virtual thread goes
// on its carrier at each mount and comes off at each unmount.
#pragma once

#include <jni.h>

namespace nmtx::jni {

// As tracker::swap_scope, for `thread`, which is virtual and is the caller. If the VM does not announce
// mounts, it does nothing, and the tracker reports that.
const char* swap_virtual_thread_scope(JNIEnv* env, jobject thread, const char* scope);

}  // namespace nmtx::jni
