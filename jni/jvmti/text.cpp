#include "jni/jvmti/text.h"

#include <unicode/ustring.h>

namespace nmtx::jni {
namespace {

constexpr UChar32 kReplacement = 0xfffd;

// `function` is one of ICU's conversions, which makes at most `growth` units of each.
template <typename Result, typename Text, typename Function>
Result convert(Function function, const Text& text, size_t growth) {
  Result result(text.size() * growth, 0);
  int32_t length = 0;
  UErrorCode error = U_ZERO_ERROR;
  function(result.data(), static_cast<int32_t>(result.size()), &length, text.data(),
           static_cast<int32_t>(text.size()), kReplacement, nullptr, &error);
  result.resize(U_SUCCESS(error) ? length : 0);
  return result;
}

std::string from_utf16(const std::u16string& text) {
  return convert<std::string>(u_strToUTF8WithSub, text, 3);
}

}  // namespace

std::string from_modified_utf8(std::string_view text) {
  return from_utf16(convert<std::u16string>(u_strFromJavaModifiedUTF8WithSub, text, 1));
}

std::string to_utf8(JNIEnv* env, jstring text) {
  if (text == nullptr) return "";
  std::u16string units(env->GetStringLength(text), 0);
  env->GetStringRegion(text, 0, static_cast<jsize>(units.size()), reinterpret_cast<jchar*>(units.data()));
  return from_utf16(units);
}

jstring to_java(JNIEnv* env, std::string_view text) {
  const auto units = convert<std::u16string>(u_strFromUTF8WithSub, text, 1);
  return env->NewString(reinterpret_cast<const jchar*>(units.data()), static_cast<jsize>(units.size()));
}

}  // namespace nmtx::jni
