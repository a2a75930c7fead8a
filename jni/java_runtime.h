// The JVM as the tracker's host runtime: its Java stacks, and what its own functions mean.
#pragma once

#include <jvmti.h>

#include <atomic>
#include <memory>
#include <mutex>

#include "jni/frame_reader.h"
#include "src/track/host_runtime.h"

namespace nmtx::jni {

class JavaRuntime final : public track::HostRuntime {
 public:
  // Call it once, before the tracker is told of this runtime.
  void bind(JavaVM* vm, jvmtiEnv* jvmti);

  // These need a Java thread. The first is for a VM that has started, and may be called again for a new run.
  void prepare_loaded_classes(JNIEnv* env);
  void prepare_class(jclass type);

  jvmtiEnv* jvmti() const { return jvmti_; }
  void vm_died();

  bool is_vm(const platform::Module& module) const noexcept override { return &module == vm_module_; }
  track::VmFunction classify(std::string_view mangled, track::SiteKind kind) const noexcept override;
  track::JavaStack capture(track::JavaFrames& frames, uint64_t bytes) noexcept override;

  // These are asked only about frames that were captured, so there is a reader.
  const void* code_source_of(uintptr_t method) const noexcept override {
    return reader_.load()->code_source_of(method);
  }
  track::FunctionRule rule_for(uintptr_t method) const noexcept override {
    return reader_.load()->rule_for(method);
  }
  void keep_name_of(uintptr_t method) noexcept override { reader_.load()->keep_name_of(method); }
  void await_names() override { reader_.load()->await_names(); }
  std::optional<track::JavaFrameName> name_of(track::JavaFrame frame) const override {
    return reader_.load()->name_of(frame);
  }

 private:
  // Null if this VM gives no frames.
  std::unique_ptr<FrameReader> choose_reader(JNIEnv* env) const;

  JavaVM* vm_ = nullptr;
  jvmtiEnv* jvmti_ = nullptr;
  const platform::Module* vm_module_ = nullptr;
  std::mutex choice_mutex_;
  std::atomic<FrameReader*> reader_{nullptr};  // set once, and never freed
  std::atomic<bool> alive_{false};
};

}  // namespace nmtx::jni
