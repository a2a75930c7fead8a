#pragma once

#include "jni/jvmti/jvmti_driver.h"

namespace nmtx::jni {

// The one for the JVM in this process, whose library must be loaded.
JvmtiDriver& driver();

}  // namespace nmtx::jni
