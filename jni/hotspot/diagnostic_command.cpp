#include "jni/hotspot/diagnostic_command.h"

#include <dlfcn.h>
#include <jvmti.h>

#include <stdexcept>
#include <utility>

namespace nmtx::jni {
namespace {

using Execute = jstring(JNICALL*)(JNIEnv*, jobject, jstring);

// The native half of the DiagnosticCommand MBean, since JDK 9 and before.
constexpr std::pair<const char*, const char*> kEntries[] = {
    {"/libmanagement_ext.so",
     "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand"},
    {"/libmanagement.so", "Java_sun_management_DiagnosticCommandImpl_executeDiagnosticCommand"},
};

std::string library_folder(JavaVM* vm) {
  jvmtiEnv* jvmti = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_0) != JNI_OK) return "";
  char* value = nullptr;
  jvmti->GetSystemProperty("sun.boot.library.path", &value);
  const std::string path = value != nullptr ? value : "";
  jvmti->Deallocate(reinterpret_cast<unsigned char*>(value));
  jvmti->DisposeEnvironment();
  return path.substr(0, path.find(':'));
}

Execute find_entry(JavaVM* vm) {
  const std::string folder = library_folder(vm);
  for (const auto& [file, name] : kEntries) {
    void* library = dlopen((folder + file).c_str(), RTLD_LAZY);
    if (library == nullptr) continue;
    const auto on_load = reinterpret_cast<jint(JNICALL*)(JavaVM*, void*)>(dlsym(library, "JNI_OnLoad"));
    const auto execute = reinterpret_cast<Execute>(dlsym(library, name));
    if (on_load != nullptr && execute != nullptr && on_load(vm, nullptr) != JNI_ERR) return execute;
  }
  return nullptr;
}

}  // namespace

std::string run_diagnostic_command(JavaVM* vm, const char* command) {
  JNIEnv* env = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_1_6) != JNI_OK)
    throw std::runtime_error("this thread cannot call the VM");
  static const Execute execute = find_entry(vm);
  env->ExceptionClear();
  if (execute == nullptr) throw std::runtime_error("this runtime lacks the module jdk.management");

  jstring line = env->NewStringUTF(command);
  jstring reply = line != nullptr ? execute(env, nullptr, line) : nullptr;
  const bool failed = env->ExceptionCheck() == JNI_TRUE || reply == nullptr;
  env->ExceptionClear();
  env->DeleteLocalRef(line);
  if (failed) throw std::runtime_error(std::string("the VM could not run ") + command);

  std::string text(env->GetStringUTFLength(reply), '\0');
  env->GetStringUTFRegion(reply, 0, env->GetStringLength(reply), text.data());
  env->DeleteLocalRef(reply);
  return text;
}

}  // namespace nmtx::jni
