#include "jni/jvmti/virtual_threads.h"

#include <jvmti.h>

#include <cstring>
#include <span>
#include <string_view>
#include "src/tracker/process_tracker.h"

namespace nmtx::jni {
namespace {

// The headers of a JDK before 21 do not name this bit.
jvmtiCapabilities virtual_thread_capability() {
  struct {
    unsigned int : 32;
    unsigned int : 12;
    unsigned int can_support_virtual_threads : 1;
    unsigned int : 19;
  } wanted;
  std::memset(&wanted, 0, sizeof wanted);
  wanted.can_support_virtual_threads = 1;
  jvmtiCapabilities capabilities{};
  std::memcpy(&capabilities, &wanted, sizeof wanted);
  return capabilities;
}

void JNICALL on_mount(jvmtiEnv* jvmti, ...) {
  void* scope = nullptr;
  jvmti->GetThreadLocalStorage(nullptr, &scope);
  tracker::swap_scope(tracker::this_thread, static_cast<const char*>(scope));
}

// Native code cannot yield, so a scope that it opened has ended by now.
void JNICALL on_unmount(jvmtiEnv* /*jvmti*/, ...) { tracker::swap_scope(tracker::this_thread, nullptr); }

void release(jvmtiEnv* jvmti, void* memory) { jvmti->Deallocate(static_cast<unsigned char*>(memory)); }

bool listen(jvmtiEnv* jvmti, std::string_view id, jvmtiExtensionEvent callback) {
  jint count = 0;
  jvmtiExtensionEventInfo* events = nullptr;
  if (jvmti->GetExtensionEvents(&count, &events) != JVMTI_ERROR_NONE) return false;
  bool listening = false;
  for (const jvmtiExtensionEventInfo& event : std::span(events, count)) {
    if (event.id == id) {
      const jint index = event.extension_event_index;
      listening = jvmti->SetExtensionEventCallback(index, callback) == JVMTI_ERROR_NONE &&
                  jvmti->SetEventNotificationMode(JVMTI_ENABLE, static_cast<jvmtiEvent>(index), nullptr) ==
                      JVMTI_ERROR_NONE;
    }
    for (const jvmtiParamInfo& parameter : std::span(event.params, event.param_count)) {
      release(jvmti, parameter.name);
    }
    release(jvmti, event.params);
    release(jvmti, event.short_description);
    release(jvmti, event.id);
  }
  release(jvmti, events);
  return listening;
}

// The events slow every mount a little, so they start with the first scope on a virtual thread.
jvmtiEnv* follow_mounts(JNIEnv* env) {
  JavaVM* vm = nullptr;
  jvmtiEnv* jvmti = nullptr;
  const jvmtiCapabilities capabilities = virtual_thread_capability();
  const bool following = env->GetJavaVM(&vm) == JNI_OK &&
                         vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) == JNI_OK &&
                         jvmti->AddCapabilities(&capabilities) == JVMTI_ERROR_NONE &&
                         listen(jvmti, "com.sun.hotspot.events.VirtualThreadUnmount", on_unmount) &&
                         listen(jvmti, "com.sun.hotspot.events.VirtualThreadMount", on_mount);
  if (following) return jvmti;
  tracker::report_degraded("scopes on virtual threads",
                           "this JVM does not announce mounts, so they count nothing");
  return nullptr;
}

}  // namespace

const char* swap_virtual_thread_scope(JNIEnv* env, jobject thread, const char* scope) {
  static jvmtiEnv* const jvmti = follow_mounts(env);
  if (jvmti == nullptr || jvmti->SetThreadLocalStorage(thread, scope) != JVMTI_ERROR_NONE) return nullptr;
  return tracker::swap_scope(tracker::this_thread, scope);
}

}  // namespace nmtx::jni
