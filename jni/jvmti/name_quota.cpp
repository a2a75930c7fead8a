#include "jni/jvmti/name_quota.h"

#include <algorithm>

namespace nmtx::jni {

std::string without_numbers(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";
  std::string form;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, std::max<size_t>(name.find_first_of("./$_-!"), 1));
    name.remove_prefix(word.size());
    const size_t digit = word.find_first_of(kDigits);
    if (digit == std::string_view::npos) {
      form += word;
      continue;
    }
    // A word with a serial number keeps its letters. One that is random, or a hash, keeps none.
    const bool is_numbered = word.find_first_not_of(kDigits, digit) == std::string_view::npos &&
                             word.find_first_not_of(kHexDigits) != std::string_view::npos;
    if (is_numbered) form += word.substr(0, digit);
    form += '*';
  }
  return form;
}

}  // namespace nmtx::jni
