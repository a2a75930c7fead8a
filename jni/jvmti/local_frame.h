#pragma once

#include <jni.h>

#include <stdexcept>

namespace nmtx::jni {

// Holds the references that JVMTI makes for a list of all classes or threads, and drops them together.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* env) : env_(env) {
    // VMs differ in how many they will promise. Making more than that only draws a warning from -Xcheck:jni.
    for (jint capacity = 1 << 16; capacity > 0; capacity /= 2) {
      if (env->PushLocalFrame(capacity) == JNI_OK) return;
      env->ExceptionClear();
    }
    throw std::runtime_error("the VM has no room for local references");
  }
  ~LocalFrame() { env_->PopLocalFrame(nullptr); }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;

 private:
  JNIEnv* env_;
};

}  // namespace nmtx::jni
