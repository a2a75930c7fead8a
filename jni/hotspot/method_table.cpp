#include "jni/hotspot/method_table.h"

#include <algorithm>
#include <bit>
#include <functional>

#include "jni/jvmti/text.h"
#include "platform/base/hash.h"
#include "platform/base/mutex.h"
#include "platform/base/string_pool.h"
#include "src/tracker/process_tracker.h"

namespace nmtx::jni {
namespace {

uint64_t hash_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }

// The VM numbers the classes that it makes: "Shop$$Lambda$19+0x00007f103b009248".
std::string_view without_vms_numbers(std::string_view type) {
  constexpr std::string_view kLambda = "$$Lambda";
  type = type.substr(0, type.find("+0x"));
  const size_t lambda = type.find(kLambda);
  const size_t end = lambda + kLambda.size();
  const bool is_lambda = lambda != std::string_view::npos &&
                         type.find_first_not_of("$0123456789", end) == std::string_view::npos;
  return is_lambda ? type.substr(0, end) : type;
}

// "pkg." for "pkg.Class.method".
std::string_view package_of(std::string_view function) {
  const std::string_view type = function.substr(0, function.rfind('.'));
  return type.substr(0, type.rfind('.') + 1);
}

bool filter_tells_apart(std::string_view function, std::string_view other) {
  const tracker::FunctionFilter& filter = tracker::latest_run()->filter;
  if (!filter.names_java_methods()) return false;
  const tracker::FunctionRule first = filter.java_rule(function);
  const tracker::FunctionRule second = filter.java_rule(other);
  return first.allocates != second.allocates || first.ignored != second.ignored;
}

}  // namespace

// Each doubling of the size from 1 MiB has quotas of its own, so a rare large allocation keeps its names.
std::optional<std::string> MethodTable::shared_name(const std::string& function, std::string_view code_source,
                                                    uint64_t bytes) {
  constexpr uint32_t kOfOneForm = 512;
  constexpr uint32_t kOfOnePackage = 4096;
  constexpr uint32_t kOfOneSource = 16384;
  const std::string form = without_numbers(function);
  const std::string_view package = package_of(form);
  const uint64_t source_group = base::hash_of(code_source.data(), std::bit_width(bytes >> 20));
  const uint64_t package_group = base::hash_of(source_group, hash_of_text(package));
  const uint64_t form_group = base::hash_of(package_group, hash_of_text(form));
  if (quota_.used(form_group) >= kOfOneForm) return form;
  if (quota_.used(package_group) >= kOfOnePackage) return std::string(package) + "*.*";
  if (quota_.used(source_group) >= kOfOneSource) return "*.*";
  for (const uint64_t group : {form_group, package_group, source_group}) quota_.use(group);
  return std::nullopt;
}

uint32_t MethodTable::enter(uint64_t key, std::string_view function, std::string_view file,
                            std::string_view code_source) {
  function = base::intern(function);
  file = base::intern(file);
  if (function == base::kStringPoolOverflow || file == base::kStringPoolOverflow) return 0;
  return methods_.intern({key}, [&](Method& method) {
    method.function = function;
    method.file = file;
    method.code_source = code_source;
  });
}

MethodTable::Found MethodTable::intern(Names names, const ClassOrigins::Origin& origin, uint64_t bytes) {
  names.type = without_vms_numbers(names.type);
  const uint64_t key = base::hash_of(hash_of_text(names.type), hash_of_text(names.method),
                                     hash_of_text(names.file), origin.code_source.data());
  if (const uint32_t known = methods_.find({key})) return {known};

  const base::CriticalSection once_for_all_locks;
  std::string function = from_modified_utf8(names.type);
  std::ranges::replace(function, '/', '.');
  function += '.' + from_modified_utf8(names.method);
  const auto shared =
      origin.can_be_unloaded ? shared_name(function, origin.code_source, bytes) : std::nullopt;
  if (!shared || filter_tells_apart(function, *shared))
    return {enter(key, function, from_modified_utf8(names.file), origin.code_source)};
  const uint64_t shared_key = base::hash_of(hash_of_text(*shared), origin.code_source.data());
  return {enter(shared_key, *shared, "", origin.code_source), true};
}

tracker::FunctionRule MethodTable::rule_for(uintptr_t id) const {
  const tracker::Run& run = *tracker::latest_run();
  Method& method = methods_[static_cast<uint32_t>(id)];
  uint32_t known = method.rule;
  if (known >> 2 != run.number + 1) {
    const tracker::FunctionRule rule = run.filter.java_rule(method.function);
    method.rule = known = (run.number + 1) << 2 | (rule.allocates ? 2 : 0) | (rule.ignored ? 1 : 0);
  }
  return {.allocates = (known & 2) != 0, .ignored = (known & 1) != 0};
}

}  // namespace nmtx::jni
