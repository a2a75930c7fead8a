#include "jni/vm_events.h"

#include <jvmti.h>

#include <mutex>
#include <stdexcept>

#include "jni/java_runtime.h"
#include "jni/jvmti_memory.h"
#include "jni/natives.h"
#include "jni/older_threads.h"
#include "jni/text.h"
#include "jni/vm_source.h"
#include "platform/base/immortal.h"
#include "src/control/runtime.h"
#include "src/track/health.h"
#include "src/track/inventory.h"
#include "src/track/thread_state.h"

namespace nmtx::jni {
namespace {

JavaRuntime& java() { return base::immortal<JavaRuntime>(); }

// No exception may reach the VM.
template <typename Work>
void guarded(Work work) noexcept try {
  work();
} catch (const std::exception& error) {
  track::report_degraded("following the VM", track::reason_of(error));
}

void JNICALL on_vm_init(jvmtiEnv* /*jvmti*/, JNIEnv* env, jthread /*thread*/) {
  JavaVM* vm = nullptr;
  env->GetJavaVM(&vm);
  catch_up(vm);
  control::host_started();
}

void JNICALL on_vm_death(jvmtiEnv* /*jvmti*/, JNIEnv* /*env*/) {
  control::host_exiting();
  java().vm_died();
}

// AsyncGetCallTrace refuses to work unless someone listens for this.
void JNICALL on_class_load(jvmtiEnv* /*jvmti*/, JNIEnv* /*env*/, jthread /*thread*/, jclass /*type*/) {}

void JNICALL on_class_prepare(jvmtiEnv* jvmti, JNIEnv* env, jthread /*thread*/, jclass type) {
  adopt_if_bridge(jvmti, env, type);
  if (track::running()) guarded([&] { java().prepare_class(type); });
}

void JNICALL on_thread_start(jvmtiEnv* jvmti, JNIEnv* /*env*/, jthread thread) {
  if (track::this_thread.untracked) return;  // one of the tracker's own
  const track::Untracked untracked;
  jvmtiThreadInfo info{};
  if (jvmti->GetThreadInfo(thread, &info) != JVMTI_ERROR_NONE) return;
  const JvmtiMemory<char> name(jvmti, info.name);
  guarded([&] { track::label_current_thread(from_modified_utf8(name.get())); });
}

}  // namespace

bool is_connected() noexcept { return track::host_runtime() == &java(); }

void connect(JavaVM* vm) {
  static constinit std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (is_connected()) return;
  jvmtiEnv* jvmti = nullptr;
  const jint outcome = vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0);
  if (outcome == JNI_EDETACHED) throw VmNotLive("the VM is starting or ending");
  if (outcome != JNI_OK) throw std::runtime_error("this VM offers no JVMTI");
  jvmtiCapabilities capabilities{};
  capabilities.can_get_line_numbers = 1;
  capabilities.can_get_source_file_name = 1;
  if (jvmti->AddCapabilities(&capabilities) != JVMTI_ERROR_NONE)
    track::report_degraded("Java line numbers", "the VM does not offer them");
  java().bind(vm, jvmti);

  jvmtiEventCallbacks callbacks{};
  callbacks.VMInit = on_vm_init;
  callbacks.VMDeath = on_vm_death;
  callbacks.ClassLoad = on_class_load;
  callbacks.ClassPrepare = on_class_prepare;
  callbacks.ThreadStart = on_thread_start;
  jvmti->SetEventCallbacks(&callbacks, sizeof callbacks);
  for (const jvmtiEvent event : {JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_CLASS_LOAD,
                                 JVMTI_EVENT_CLASS_PREPARE, JVMTI_EVENT_THREAD_START}) {
    jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr);
  }
  track::set_host_runtime(&java());
}

void catch_up(JavaVM* vm) noexcept {
  JNIEnv* env = nullptr;
  if (!track::running() || vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) != JNI_OK) return;
  guarded([&] { java().prepare_loaded_classes(env); });
  guarded([&] { name_older_threads(java().jvmti(), env); });
  supply_vm_source(vm);
}

}  // namespace nmtx::jni
