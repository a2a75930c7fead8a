#include "jni/java_runtime.h"

#include <charconv>
#include <span>

#include "jni/hotspot_frames.h"
#include "jni/jvmti_memory.h"
#include "jni/local_frame.h"
#include "jni/traced_frames.h"
#include "jni/vm_categories.h"
#include "jni/vm_symbols.h"
#include "src/track/health.h"
#include "src/track/tracker.h"

namespace nmtx::jni {
namespace {

std::string property(jvmtiEnv* jvmti, const char* name) {
  JvmtiMemory<char> value(jvmti);
  return jvmti->GetSystemProperty(name, value.out()) == JVMTI_ERROR_NONE ? value.get() : "";
}

// 8 for "1.8", and 17 for "17".
int release_of(jvmtiEnv* jvmti) {
  const std::string version = property(jvmti, "java.vm.specification.version");
  int release = 0;
  std::from_chars(version.data() + (version.starts_with("1.") ? 2 : 0), version.data() + version.size(),
                  release);
  return release;
}

}  // namespace

void JavaRuntime::bind(JavaVM* vm, jvmtiEnv* jvmti) {
  vm_ = vm;
  jvmti_ = jvmti;
  platform::refresh_modules();
  const uintptr_t local_function = platform::code_address(reinterpret_cast<void*>(vm->functions->GetEnv));
  vm_module_ = platform::module_at(local_function);
  if (vm_symbol("gHotSpotVMStructs") == nullptr) {
    track::report_degraded("the VM's flags and regions", "this VM has no VMStructs");
  }
  if (vm_module_ != nullptr && !platform::symbol_at(*vm_module_, local_function)) {
    track::report_degraded("the categories of the VM's own memory", "libjvm is stripped of its symbols");
  }
}

std::unique_ptr<FrameReader> JavaRuntime::choose_reader(JNIEnv* env) const {
  constexpr int kFirstToFreeMethodIds = 26;
  const int release = release_of(jvmti_);
  void* const function = vm_symbol("AsyncGetCallTrace");
  // The interpreter-only Zero VM has HotSpot's structures, but frames of another kind.
  if (property(jvmti_, "java.vm.name").find("Zero") == std::string::npos) {
    if (auto frames = HotSpotFrames::create(jvmti_, env, release)) return frames;
  }
  if (function == nullptr) {
    track::report_degraded("Java frames", "this VM has no AsyncGetCallTrace");
    return nullptr;
  }
  if (!platform::call_trace_is_safe(property(jvmti_, "java.vm.name"), property(jvmti_, "java.vm.version"))) {
    track::report_degraded("Java frames",
                           "AsyncGetCallTrace is not known to be safe in this VM on this platform");
    return nullptr;
  }
  return std::make_unique<TracedFrames>(vm_, jvmti_, env,
                                        reinterpret_cast<platform::AsyncGetCallTrace>(function),
                                        release >= kFirstToFreeMethodIds);
}

void JavaRuntime::prepare_loaded_classes(JNIEnv* env) {
  const track::Untracked untracked;
  const LocalFrame frame(env);
  const std::lock_guard lock(choice_mutex_);
  if (reader_ == nullptr) reader_ = choose_reader(env).release();
  if (reader_ == nullptr) return;
  jint count = 0;
  JvmtiMemory<jclass> classes(jvmti_);
  jvmti_->GetLoadedClasses(&count, classes.out());
  for (jclass type : std::span(classes.get(), count)) {
    jint status = 0;
    jvmti_->GetClassStatus(type, &status);
    if ((status & JVMTI_CLASS_STATUS_PREPARED) != 0) reader_.load()->prepare_class(env, type);
  }
  alive_ = true;
}

void JavaRuntime::prepare_class(jclass type) {
  JNIEnv* env = nullptr;
  if (reader_ == nullptr || vm_->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) != JNI_OK) return;
  const track::Untracked untracked;
  reader_.load()->prepare_class(env, type);
}

void JavaRuntime::vm_died() {
  alive_ = false;
  if (reader_ != nullptr) reader_.load()->vm_died();
}

track::VmFunction JavaRuntime::classify(std::string_view mangled, track::SiteKind kind) const noexcept {
  return classify_vm_function(mangled, kind);
}

track::JavaStack JavaRuntime::capture(track::JavaFrames& frames, uint64_t bytes) noexcept try {
  JNIEnv* env = nullptr;
  if (!alive_ || vm_->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) != JNI_OK) return {};
  return reader_.load()->capture(env, frames, bytes);
} catch (const std::bad_alloc&) {
  frames.clear();
  return {"[no Java frames: the tracker had no memory]"};
}

}  // namespace nmtx::jni
