#include "jni/vm_arguments.h"

#include <cstdlib>

#include "jni/vm_memory.h"
#include "platform/ascii.h"

namespace nmtx::jni {

std::vector<std::string> vm_arguments() {
  std::vector<std::string> arguments;
  const auto add = [&](std::string_view list_field, std::string_view count_field, const std::string& prefix) {
    const auto* list = static_cast<char** const*>(vm_global_address("Arguments", list_field));
    const auto* count = static_cast<const int*>(vm_global_address("Arguments", count_field));
    for (int i = 0; list != nullptr && count != nullptr && i < *count; i++)
      arguments.push_back(prefix + (*list)[i]);
  };
  add("_jvm_flags_array", "_num_jvm_flags", "-XX:");  // from a -XX:Flags file
  add("_jvm_args_array", "_num_jvm_args", "");
  return arguments;
}

std::vector<std::string> expected_vm_arguments(const JavaVMInitArgs& given) {
  std::vector<std::string> arguments;
  const auto add_variable = [&](const char* name) {
    const char* const value = std::getenv(name);
    for (const std::string_view word : ascii::split(value != nullptr ? value : ""))
      arguments.emplace_back(word);
  };
  add_variable("JAVA_TOOL_OPTIONS");
  for (jint i = 0; i < given.nOptions; i++) {
    if (const char* option = given.options[i].optionString) arguments.emplace_back(option);
  }
  add_variable("_JAVA_OPTIONS");
  return arguments;
}

}  // namespace nmtx::jni
