// The preloaded library's way into a JVM: it stands in for JNI_CreateJavaVM. The VM is given no agent, so
// there is no option for a script to drop, no "Picked up" line, and nothing that a VM which writes a CDS
// archive refuses.
#include "src/library/vm_creation.h"

#include <jvmti.h>
#include <unistd.h>

#include <optional>

#include "jni/live_vm.h"
#include "jni/local_frame.h"
#include "jni/starting_vm.h"
#include "jni/vm_arguments.h"
#include "jni/vm_events.h"
#include "platform/base/immortal.h"
#include "platform/files.h"
#include "platform/preload.h"
#include "src/control/runtime.h"
#include "src/track/run.h"

namespace nmtx::jni {
namespace {

constinit platform::ExportRedirect vm_creator{.library = "libjvm.so", .name = "JNI_CreateJavaVM"};
constinit platform::ExportRedirect java_agent_loader{.library = "libinstrument.so", .name = "Agent_OnLoad"};

// Until the VM has read its arguments, they are a guess, and so no reason to refuse anything.
control::Flags expected_flags(const JavaVMInitArgs& arguments) try {
  return control::read_flags(expected_vm_arguments(arguments), "");
} catch (const control::UsageError&) {
  return control::read_flags({}, "");
}

// Returns the flags in force.
control::Flags start_before_vm(const JavaVMInitArgs& arguments) {
  control::Flags flags = expected_flags(arguments);
  if (flags.tracking.mode == track::Mode::Off) return flags;
  // In the process that `nmtx run` names, tracking has started with the environment's flags alone.
  if (flags != control::read_flags({}, "")) control::stop();
  auto& starting = base::immortal<StartingVm>();
  starting.locate(vm_creator.original);
  track::set_host_runtime(&starting);
  control::start(flags, control::Arrival::WithVm);
  return flags;
}

void join_created_vm(JavaVM* vm, JNIEnv* env, const control::Flags& in_force) {
  if (agent_has_loaded()) return;
  if (control::read_flags(vm_arguments(), "") != in_force) {
    control::stop();
  } else if (!track::running()) {
    return;
  }
  const LocalFrame frame(env);
  start_in_live_vm(vm, "");
}

// False if a flag is wrong. Any other failure leaves the JVM to run on.
template <typename Step>
bool take_step(Step step) noexcept {
  try {
    step();
  } catch (const control::UsageError& error) {
    for (const char* piece : {"nmtx: ", error.what(), "\n"}) platform::write_all(STDERR_FILENO, piece);
    return false;
  } catch (const std::exception& error) {
    if (!track::running()) control::tell_start_failed(error);
    if (!is_connected()) track::set_host_runtime(nullptr);
  }
  return true;
}

jint JNICALL create_vm(JavaVM** vm, void** env, void* arguments) {
  static constinit std::atomic<bool> taken{false};
  const auto create = reinterpret_cast<decltype(&JNI_CreateJavaVM)>(vm_creator.original.load());
  const auto* given = static_cast<const JavaVMInitArgs*>(arguments);
  // A process has one VM at most, and the arguments of JNI 1.1 have another layout.
  if (given == nullptr || given->version < JNI_VERSION_1_2 || control::refuses_forked_child() ||
      taken.exchange(true))
    return create(vm, env, arguments);

  std::optional<control::Flags> flags;
  const jint outcome =
      take_step([&] { flags = start_before_vm(*given); }) ? create(vm, env, arguments) : JNI_ERR;
  if (outcome != JNI_OK) {
    taken = false;
    return outcome;
  }
  platform::stop_redirecting_on_load();
  const auto join = [&] { join_created_vm(*vm, static_cast<JNIEnv*>(*env), *flags); };
  return !flags || take_step(join) ? JNI_OK : JNI_ERR;
}

// A -javaagent's code runs before the VM's creation returns, and its stacks need Java frames too.
jint JNICALL load_java_agent(JavaVM* vm, char* options, void* reserved) {
  if (track::running()) take_step([&] { connect(vm); });
  return reinterpret_cast<decltype(&Agent_OnLoad)>(java_agent_loader.original.load())(vm, options, reserved);
}

}  // namespace

void await_vm_creation() noexcept {
  vm_creator.replacement = reinterpret_cast<void*>(&create_vm);
  java_agent_loader.replacement = reinterpret_cast<void*>(&load_java_agent);
  platform::redirect_on_load(vm_creator);
  platform::redirect_on_load(java_agent_loader);
}

}  // namespace nmtx::jni
