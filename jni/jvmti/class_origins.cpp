#include "jni/jvmti/class_origins.h"

#include <string>

#include "jni/jvmti/jvmti_memory.h"
#include "jni/jvmti/local_frame.h"
#include "jni/jvmti/text.h"
#include "jni/jvmti/vm_symbols.h"
#include "src/model/stacks.h"

namespace nmtx::jni {
namespace {

jfieldID find_jdk_field(JNIEnv* env, const char* type, const char* name, const char* signature) {
  jclass found = find_jdk_class(env, type);
  jfieldID field = found != nullptr ? env->GetFieldID(found, name, signature) : nullptr;
  env->ExceptionClear();
  return field;
}

jobject field_or_null(JNIEnv* env, jobject object, jfieldID field) {
  return object != nullptr && field != nullptr ? env->GetObjectField(object, field) : nullptr;
}

std::string signature_of(jvmtiEnv* jvmti, jclass type) {
  JvmtiMemory<char> signature(jvmti);
  return jvmti->GetClassSignature(type, signature.out(), nullptr) == JVMTI_ERROR_NONE ? signature.get() : "";
}

// The VM ends the name of a class that it may unload apart from its loader in a number.
bool is_hidden(std::string_view signature) {
  const size_t last = signature.find_last_of("/.");
  return last != std::string_view::npos && signature.find_first_of("0123456789", last) == last + 1;
}

}  // namespace

jclass find_jdk_class(JNIEnv* env, const char* name) {
  const auto find =
      reinterpret_cast<jclass (*)(JNIEnv*, const char*)>(vm_symbol("JVM_FindClassFromBootLoader"));
  jclass found = find != nullptr ? find(env, name) : env->FindClass(name);
  env->ExceptionClear();
  return found;
}

ClassOrigins::ClassOrigins(jvmtiEnv* jvmti, JNIEnv* env)
    : jvmti_(jvmti),
      domain_function_(reinterpret_cast<decltype(domain_function_)>(vm_symbol("JVM_GetProtectionDomain"))),
      domain_field_(domain_function_ != nullptr ? nullptr
                                                : find_jdk_field(env, "java/lang/Class", "protectionDomain",
                                                                 "Ljava/security/ProtectionDomain;")),
      source_(
          find_jdk_field(env, "java/security/ProtectionDomain", "codesource", "Ljava/security/CodeSource;")),
      location_(find_jdk_field(env, "java/security/CodeSource", "location", "Ljava/net/URL;")),
      protocol_(find_jdk_field(env, "java/net/URL", "protocol", "Ljava/lang/String;")),
      file_(find_jdk_field(env, "java/net/URL", "file", "Ljava/lang/String;")) {}

ClassOrigins::Origin ClassOrigins::of(JNIEnv* env, jclass type) {
  const LocalFrame frame(env);
  jobject loader = nullptr;
  if (jvmti_->GetClassLoader(type, &loader) != JVMTI_ERROR_NONE) return {};
  const std::string kind = loader != nullptr ? signature_of(jvmti_, env->GetObjectClass(loader)) : "";
  const bool is_jdk = loader == nullptr || kind == "Lsun/misc/Launcher$ExtClassLoader;" ||
                      kind == "Ljdk/internal/loader/ClassLoaders$PlatformClassLoader;";
  const bool loader_stays = is_jdk || kind == "Lsun/misc/Launcher$AppClassLoader;" ||
                            kind == "Ljdk/internal/loader/ClassLoaders$AppClassLoader;";
  return {is_jdk ? kJdkCodeSource : code_source_of(env, type),
          !loader_stays || is_hidden(signature_of(jvmti_, type))};
}

std::string_view ClassOrigins::code_source_of(JNIEnv* env, jclass type) {
  jobject domain =
      domain_function_ != nullptr ? domain_function_(env, type) : field_or_null(env, type, domain_field_);
  jobject url = field_or_null(env, field_or_null(env, domain, source_), location_);
  if (url == nullptr) return {};
  const std::string protocol = to_utf8(env, static_cast<jstring>(field_or_null(env, url, protocol_)));
  const std::string file = to_utf8(env, static_cast<jstring>(field_or_null(env, url, file_)));
  // The application's loader defines some of the JDK's modules, such as the compiler.
  if (protocol == "jrt" && (file.starts_with("/jdk.") || file.starts_with("/java."))) return kJdkCodeSource;
  return names_.name_of(protocol, file);
}

}  // namespace nmtx::jni
