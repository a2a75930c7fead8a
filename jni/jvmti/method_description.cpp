#include "jni/jvmti/method_description.h"

#include <algorithm>
#include <iterator>

#include "jni/jvmti/jvmti_memory.h"
#include "jni/jvmti/text.h"
#include "platform/base/hash.h"
#include "platform/base/string_pool.h"

namespace nmtx::jni {
namespace {

// The VM numbers the classes that it makes: "Shop$$Lambda$19.0x00007f103b009248", or ".295530567" on JDK 8.
void drop_serial_numbers(std::string& name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string::npos || name[dot + 1] < '0' || name[dot + 1] > '9') return;
  name.resize(dot);
  constexpr std::string_view kLambda = "$$Lambda";
  if (const size_t at = name.rfind(kLambda); at != std::string::npos) name.resize(at + kLambda.size());
}

}  // namespace

std::string class_name(jvmtiEnv* jvmti, jclass type) {
  JvmtiMemory<char> signature(jvmti);
  if (jvmti->GetClassSignature(type, signature.out(), nullptr) != JVMTI_ERROR_NONE) return "";
  std::string name = from_modified_utf8(signature.get());
  if (name.starts_with('L') && name.ends_with(';')) name = name.substr(1, name.size() - 2);
  std::ranges::replace(name, '/', '.');
  drop_serial_numbers(name);
  return name;
}

std::string method_name(jvmtiEnv* jvmti, jmethodID method) {
  JvmtiMemory<char> name(jvmti);
  const bool known = jvmti->GetMethodName(method, name.out(), nullptr, nullptr) == JVMTI_ERROR_NONE;
  return known ? from_modified_utf8(name.get()) : "";
}

std::vector<jvmtiLineNumberEntry> line_table(jvmtiEnv* jvmti, jmethodID method) {
  jint count = 0;
  JvmtiMemory<jvmtiLineNumberEntry> entries(jvmti);
  if (jvmti->GetLineNumberTable(method, &count, entries.out()) != JVMTI_ERROR_NONE) return {};
  std::vector lines(entries.get(), entries.get() + count);
  std::ranges::sort(lines, {}, &jvmtiLineNumberEntry::start_location);
  return lines;
}

uint64_t MethodDescription::fingerprint() const {
  uint64_t hash = base::hash_of(function.data(), file.data(), code_source.data());
  for (const jvmtiLineNumberEntry& line : lines)
    hash = base::hash_of(hash, line.start_location, line.line_number);
  return hash;
}

uint32_t MethodDescription::line_at(int32_t position) const {
  // Compiled code says -1 for a method's entry.
  const auto after = std::ranges::upper_bound(lines, jlocation{std::max(position, 0)}, {},
                                              &jvmtiLineNumberEntry::start_location);
  return after != lines.begin() ? static_cast<uint32_t>(std::prev(after)->line_number) : 0;
}

MethodDescription describe_method(jvmtiEnv* jvmti, jclass type, jmethodID method, std::string_view function,
                                  std::string_view code_source) {
  MethodDescription described{
      .function = base::intern(function), .code_source = code_source, .lines = line_table(jvmti, method)};
  JvmtiMemory<char> file(jvmti);
  if (jvmti->GetSourceFileName(type, file.out()) == JVMTI_ERROR_NONE)
    described.file = base::intern(from_modified_utf8(file.get()));
  return described;
}

}  // namespace nmtx::jni
