#include "src/tracker/function_filter.h"

#include <array>

#include "platform/ascii.h"
#include "platform/modules.h"

namespace nmtx::tracker {
namespace {

constexpr size_t kNone = std::string_view::npos;

// This runs inside a hook, and the demangler takes about 64 bytes of stack for each letter.
constexpr size_t kLongestDemangled = 400;

std::string_view without_parameters(std::string_view name) {
  int depth = 0;
  for (size_t at = name.rfind(')'); at != kNone; at--) {
    if (name[at] == ')') depth++;
    if (name[at] == '(' && --depth == 0) return name.substr(0, at);
  }
  return name;
}

}  // namespace

void FunctionFilter::add(std::span<const std::string> alloc_functions,
                         std::span<const std::string> ignore_functions) {
  const auto add_to = [&](std::deque<Pattern>& list, std::span<const std::string> texts) {
    for (const std::string& text : texts) {
      Pattern& pattern = list.emplace_back();
      pattern.text = text;
      pattern.is_java = without_parameters(text).find('.') != kNone;
      (pattern.is_java ? names_java_ : names_native_) = true;
    }
  };
  add_to(alloc_, alloc_functions);
  add_to(ignore_, ignore_functions);
}

FunctionRule FunctionFilter::native_rule(std::string_view mangled) const {
  // A compiler's copy of a function, such as "f.constprop.0", is still that function.
  mangled = mangled.substr(0, mangled.find('.'));
  const std::string_view readable =
      mangled.size() <= kLongestDemangled ? platform::demangle(mangled) : mangled;
  return rule(std::array{mangled, readable, without_parameters(readable)}, false);
}

FunctionRule FunctionFilter::java_rule(std::string_view name) const { return rule(std::array{name}, true); }

FunctionRule FunctionFilter::rule(std::span<const std::string_view> spellings, bool is_java) const {
  const auto is_in = [&](const std::deque<Pattern>& list) {
    bool found = false;
    for (const Pattern& pattern : list) {
      for (const std::string_view spelling : spellings) {
        if (pattern.is_java == is_java && ascii::matches_wildcard(pattern.text, spelling))
          pattern.matched = found = true;
      }
    }
    return found;
  };
  return {.allocates = is_in(alloc_), .ignored = is_in(ignore_)};
}

}  // namespace nmtx::tracker
