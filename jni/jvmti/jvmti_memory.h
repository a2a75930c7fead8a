#pragma once

#include <jvmti.h>

namespace nmtx::jni {

// Receives an array or a string from a JVMTI call, and gives it back.
template <typename T>
class JvmtiMemory {
 public:
  explicit JvmtiMemory(jvmtiEnv* jvmti, T* data = nullptr) : jvmti_(jvmti), data_(data) {}
  ~JvmtiMemory() { jvmti_->Deallocate(reinterpret_cast<unsigned char*>(data_)); }
  JvmtiMemory(const JvmtiMemory&) = delete;
  JvmtiMemory& operator=(const JvmtiMemory&) = delete;

  T** out() { return &data_; }
  T* get() const { return data_; }

 private:
  jvmtiEnv* jvmti_;
  T* data_;
};

}  // namespace nmtx::jni
