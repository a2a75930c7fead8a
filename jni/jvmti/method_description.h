// What the VM says of a class or a method. All of these need a Java thread.
#pragma once

#include <jvmti.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nmtx::jni {

// "pkg.Class", or empty if the VM will not say. A lambda's class is "pkg.Class$$Lambda" in every run.
std::string class_name(jvmtiEnv* jvmti, jclass type);
std::string method_name(jvmtiEnv* jvmti, jmethodID method);
// Sorted by bytecode index. Empty if the VM will not say.
std::vector<jvmtiLineNumberEntry> line_table(jvmtiEnv* jvmti, jmethodID method);

struct MethodDescription {
  // Equal for two methods whose frames read the same.
  uint64_t fingerprint() const;
  // 0 if it is not known.
  uint32_t line_at(int32_t position) const;

  std::string_view function;  // "pkg.Class.method", pooled like the others
  std::string_view file;
  std::string_view code_source;
  std::vector<jvmtiLineNumberEntry> lines;
};

// The reference to the method's class keeps it loaded meanwhile.
MethodDescription describe_method(jvmtiEnv* jvmti, jclass type, jmethodID method, std::string_view function,
                                  std::string_view code_source);

}  // namespace nmtx::jni
