// The jmethodIDs that the tracker has had the VM make, and the classes that they belong to.
#pragma once

#include <jni.h>

#include <atomic>
#include <mutex>
#include <span>
#include <vector>
#include "platform/base/mutex.h"

namespace nmtx::jni {

// All of these need a Java thread.
class MethodIds {
 public:
  // `ids` are all of the class's.
  void add(JNIEnv* env, jclass type, std::span<const jmethodID> ids);

  // A local reference, which keeps the class loaded; null if it is gone or going. Some VMs crash at a
  // question about a method whose class is being unloaded, so ask none without this.
  jclass hold_class_of(JNIEnv* env, jmethodID method);

  // About what the VM holds for the ids of classes that are gone.
  uint64_t stranded_bytes() const { return stranded_bytes_; }

 private:
  struct Class {
    jweak type;
    std::vector<jmethodID> ids;  // sorted
  };

  void forget_unloaded(JNIEnv* env);

  // Hooks never take it, so it may be held during a call into the VM.
  base::PlainMutex mutex_{base::LockRank::MethodIds};
  std::vector<Class> classes_;
  size_t ids_kept_ = 0;
  size_t ids_added_ = 0;  // since the unloaded were last forgotten
  std::atomic<uint64_t> stranded_bytes_{0};
};

}  // namespace nmtx::jni
