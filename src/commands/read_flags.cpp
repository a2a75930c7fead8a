#include "src/commands/read_flags.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "platform/ascii.h"
#include "src/commands/flag_syntax.h"
#include "src/commands/values.h"

namespace nmtx::commands {
namespace {

using std::string_view;

std::string usage_of(const Flag& flag) {
  return flag.value_form.empty() ? fmt::format("-XX:+{0} or -XX:-{0}", flag.name)
                                 : fmt::format("-XX:{}={}", flag.name, flag.value_form);
}

const Flag& nearest_flag(string_view name) {
  std::vector<string_view> names;
  names.reserve(flag_table().size());
  for (const Flag& flag : flag_table()) names.push_back(flag.name);
  const std::span<const Flag> table = flag_table();
  return *std::ranges::find(table, nearest(name, names), &Flag::name);
}

std::optional<string_view> value_of(const Setting& setting) {
  return setting.has_value && setting.sign.empty() ? std::optional(setting.value) : std::nullopt;
}

// Without -XX:, a switch may also be written as other agents' are: Name, Name=true or Name=false.
std::optional<string_view> sign_of(const Setting& setting) {
  if (!setting.sign.empty()) return setting.has_value ? std::nullopt : std::optional(setting.sign);
  if (setting.has_prefix) return std::nullopt;
  const std::string value = ascii::lower(setting.value);
  if (!setting.has_value || value == "true") return "+";
  return value == "false" ? std::optional<string_view>("-") : std::nullopt;
}

void apply_flag(Flags& flags, string_view text) {
  refuse_run_together(text);
  const Setting setting(text);
  const std::string name = ascii::lower(setting.name);
  const Flag& flag = nearest_flag(setting.name);
  if (name != ascii::lower(flag.name)) {
    throw UsageError(fmt::format("unknown flag {}; did you mean {}?", cited(text), usage_of(flag)));
  }
  const std::optional<string_view> value = flag.value_form.empty() ? sign_of(setting) : value_of(setting);
  if (!value) throw UsageError(fmt::format("bad flag {}: write {}", cited(text), usage_of(flag)));
  flag.set(flags, flag.name, *value);
}

void apply_options(Flags& flags, string_view options) {
  for (const std::string& text : split_flags(options)) apply_flag(flags, text);
}

// The JVM's other flags are its own: NativeMemoryTracking, PrintNMTStatistics and MallocLimit steer its NMT.
bool concerns_tracker(string_view jvm_argument) {
  const Setting setting(jvm_argument);
  const std::string name = ascii::lower(setting.name);
  return setting.has_prefix && (name.starts_with("nmt") || name == "printnmtnearlimit");
}

}  // namespace

Flags read_flags(std::span<const std::string> jvm_arguments, string_view options) {
  Flags flags;
  for (const std::string& argument : jvm_arguments) {
    if (concerns_tracker(argument)) apply_flag(flags, argument);
  }
  if (const char* variable = std::getenv(kOptionsVariable)) {
    try {
      apply_options(flags, variable);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("in {}: {}", kOptionsVariable, error.what()));
    }
  }
  apply_options(flags, options);
  return flags;
}

}  // namespace nmtx::commands
