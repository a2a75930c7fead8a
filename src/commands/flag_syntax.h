// HotSpot's grammar of flags, as people type it and as env files keep it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nmtx::commands {

// Whether the text starts with -XX:, or with the name of a flag or a slip for one.
bool starts_with_flag(std::string_view text);

// Values may hold commas and blanks, so a flag ends only where the next one starts. Throws UsageError.
std::vector<std::string> split_flags(std::string_view options);

// Throws UsageError if the flag holds what would otherwise vanish into a name or a path.
void refuse_run_together(std::string_view flag);

// One flag in pieces, which point into its text.
struct Setting {
  explicit Setting(std::string_view text);

  bool has_prefix;
  bool has_value = false;
  std::string_view sign;
  std::string_view name;
  std::string_view value;
};

}  // namespace nmtx::commands
