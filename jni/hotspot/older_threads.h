// The names of Java threads that started before the tracker listened.
#pragma once

#include <jvmti.h>

namespace nmtx::jni {

// Gives each tracked thread its Java name. It needs a Java thread, and does nothing without VMStructs.
void name_older_threads(jvmtiEnv* jvmti, JNIEnv* env);

}  // namespace nmtx::jni
