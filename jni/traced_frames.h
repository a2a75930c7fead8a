// Java frames from AsyncGetCallTrace, named through JVMTI: for the VMs whose structures are not known.
#pragma once

#include <jvmti.h>

#include "jni/class_origins.h"
#include "jni/frame_reader.h"
#include "jni/method_ids.h"
#include "jni/method_names.h"
#include "platform/base/hash.h"
#include "platform/base/intern_table.h"
#include "platform/call_trace.h"

namespace nmtx::jni {

// A frame's method is a jmethodID, and its position a bytecode index.
class TracedFrames final : public FrameReader {
 public:
  // It must live as long as the process. `vm_frees_ids` if those of a class go with it.
  TracedFrames(JavaVM* vm, jvmtiEnv* jvmti, JNIEnv* env, platform::AsyncGetCallTrace call_trace,
               bool vm_frees_ids);

  void prepare_class(JNIEnv* env, jclass type) override;
  void vm_died() override { names_.stop(); }
  track::JavaStack capture(JNIEnv* env, track::JavaFrames& frames, uint64_t bytes) override;
  track::FunctionRule rule_for(uintptr_t method) const noexcept override;
  void keep_name_of(uintptr_t method) noexcept override { names_.request(method); }
  void await_names() override { names_.await_requested(); }
  std::optional<track::JavaFrameName> name_of(track::JavaFrame frame) const override {
    return names_.find(frame);
  }

 private:
  // A method that NMTAllocFunction or NMTIgnoreFunction names in one run.
  struct NamedMethod {
    struct Key {
      uint64_t hash() const { return base::hash_of(method, run); }
      bool operator==(const Key&) const = default;

      uintptr_t method = 0;
      uint32_t run = 0;
    } key;
    track::FunctionRule rule;
  };

  MethodDescription describe(JNIEnv* env, jmethodID method);

  jvmtiEnv* jvmti_;
  platform::AsyncGetCallTrace call_trace_;
  bool vm_frees_ids_;
  ClassOrigins origins_;
  MethodIds ids_;
  MethodNames names_;
  base::InternTable<NamedMethod, 1U << 20> named_methods_;
};

}  // namespace nmtx::jni
