// The host runtime while a VM is being created and offers no JVMTI: enough to name the regions that it
// reserves.
#pragma once

#include "jni/vm_categories.h"
#include "src/track/host_runtime.h"

namespace nmtx::jni {

class StartingVm final : public track::HostRuntime {
 public:
  // Call it before the tracker is told of this runtime.
  void locate(const void* vm_function) {
    platform::refresh_modules();
    module_ = platform::module_at(platform::code_address(vm_function));
  }

  bool is_vm(const platform::Module& module) const noexcept override { return &module == module_; }
  track::VmFunction classify(std::string_view mangled, track::SiteKind kind) const noexcept override {
    return classify_vm_function(mangled, kind);
  }

  track::JavaStack capture(track::JavaFrames& /*frames*/, uint64_t /*bytes*/) noexcept override { return {}; }
  const void* code_source_of(uintptr_t /*method*/) const noexcept override { return nullptr; }
  track::FunctionRule rule_for(uintptr_t /*method*/) const noexcept override { return {}; }
  void keep_name_of(uintptr_t /*method*/) noexcept override {}
  void await_names() override {}
  std::optional<track::JavaFrameName> name_of(track::JavaFrame /*frame*/) const override { return {}; }

 private:
  const platform::Module* module_ = nullptr;
};

}  // namespace nmtx::jni
