// Java frames from AsyncGetCallTrace, named through JVMTI: for the VMs whose structures are not known.
#pragma once

#include <jvmti.h>

#include "jni/jvmti/class_origins.h"
#include "jni/jvmti/frame_reader.h"
#include "jni/jvmti/method_ids.h"
#include "jni/jvmti/method_names.h"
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
  tracker::JavaStack capture(JNIEnv* env, tracker::JavaFrames& frames, uint64_t bytes) override;
  tracker::FunctionRule rule_for(uintptr_t method) const noexcept override;
  void keep_name_of(tracker::JavaFrame frame) noexcept override;
  void await_names() override { names_.await_requested(); }
  std::optional<tracker::JavaFrameName> name_of(tracker::JavaFrame frame) const override {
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
    tracker::FunctionRule rule;
  };

  MethodDescription describe(JNIEnv* env, jmethodID method);

  jvmtiEnv* jvmti_;
  platform::AsyncGetCallTrace call_trace_;
  bool vm_frees_ids_;
  ClassOrigins origins_;
  MethodIds ids_;
  MethodNames names_;
  base::WordCache<uint64_t, 13> requested_;  // one that is evicted is only asked for again
  base::InternTable<NamedMethod, 1U << 20> named_methods_;
};

}  // namespace nmtx::jni
