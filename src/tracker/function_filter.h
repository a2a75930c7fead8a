// NMTAllocFunction and NMTIgnoreFunction: which functions the user has named.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>

namespace nmtx::tracker {

struct FunctionRule {
  bool allocates = false;  // strip it from the top of the stack, and charge its caller
  bool ignored = false;
};

class FunctionFilter {
 public:
  struct Pattern {
    std::string text;
    bool is_java = false;
    mutable std::atomic<bool> matched{false};
  };

  void add(std::span<const std::string> alloc_functions, std::span<const std::string> ignore_functions);

  bool names_native_functions() const { return names_native_; }
  bool names_java_methods() const { return names_java_; }

  // A pattern may give the name mangled or readable, and with or without its parameters.
  FunctionRule native_rule(std::string_view mangled) const;

  // For "pkg.Class.method".
  FunctionRule java_rule(std::string_view name) const;

  const std::deque<Pattern>& alloc_functions() const { return alloc_; }
  const std::deque<Pattern>& ignore_functions() const { return ignore_; }

 private:
  FunctionRule rule(std::span<const std::string_view> spellings, bool is_java) const;

  std::deque<Pattern> alloc_;
  std::deque<Pattern> ignore_;
  bool names_native_ = false;
  bool names_java_ = false;
};

}  // namespace nmtx::tracker
