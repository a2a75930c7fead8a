// The names in other people's libraries and class loaders.
#include <string>

#include "jni/jvmti/code_source_names.h"
#include "platform/base/rust_symbols.h"
#include "tests/fuzz/targets.h"

namespace nmtx::fuzz {

void rust_symbol(std::string_view input) {
  const std::optional<std::string> name = base::demangle_rust(input);
  require(!name || (!name->empty() && name->size() <= base::kLongestRustName), "a name has a bounded length");
}

void code_source(std::string_view input) {
  static jni::CodeSourceNames names;
  constexpr std::string_view kSecret = "\x01secret\x02";
  if (input.find_first_of("\x01%") != std::string_view::npos) {
    names.name_of("jar", input);
    return;
  }
  const std::string url =
      "https://me:" + std::string(kSecret) + "@host/" + std::string(input) + "?key=a/" + std::string(kSecret);
  require(names.name_of("jar", url).find(kSecret) == std::string_view::npos,
          "a name has no password or query");
}

}  // namespace nmtx::fuzz
