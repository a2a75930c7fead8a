#include "src/commands/malloc_limit.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "platform/ascii.h"
#include "src/commands/values.h"

namespace nmtx::commands {
namespace {

using Mode = MallocLimit::Mode;

constexpr std::array<std::string_view, 3> kModes = {"fatal", "oom", "report"};

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t start = 0, end = 0; start <= text.size(); start = end + 1) {
    end = std::min(text.find(separator, start), text.size());
    pieces.push_back(ascii::trim(text.substr(start, end - start)));
  }
  return pieces;
}

bool starts_with_digit(std::string_view text) { return text.find_first_of("0123456789") == 0; }

[[noreturn]] void refuse_limit(std::string_view flag, std::string_view text, std::string_view why) {
  throw UsageError(fmt::format("bad value {} for {}: {}", cited(text), flag, why));
}

// A name that can match nothing would leave the process without its limit.
std::string parse_name(std::string_view flag, std::string_view text, std::string_view name) {
  const std::string lower = ascii::lower(name);
  if (std::ranges::count(kModes, lower) > 0) refuse_limit(flag, text, "the mode comes after the size");
  if (lower.size() > kMaxLimitName)
    refuse_limit(flag, text, fmt::format("the name is longer than {} bytes", kMaxLimitName));
  if (lower.find('/') != std::string::npos && lower.find(".so") != std::string::npos)
    refuse_limit(flag, text, "name a library without its folder");
  return std::string(lower == "total" ? "" : name);
}

MallocLimit parse_limit(std::string_view flag, std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  const bool is_total = starts_with_digit(parts[0]) && (parts.size() == 1 || !starts_with_digit(parts[1]));
  if (is_total) parts.insert(parts.begin(), "total");
  if (parts.size() < 2 || parts.size() > 3 || parts[0].empty())
    refuse_limit(flag, text, "expected SIZE[:MODE] or NAME:SIZE[:MODE]");
  std::string name = parse_name(flag, text, parts[0]);
  const std::string_view mode = parts.size() == 3 ? parse_choice(flag, parts[2], kModes) : kModes[0];
  const int64_t bytes = parse_size(flag, parts[1]);
  if (bytes == 0) refuse_limit(flag, text, "the size is 0");
  return {std::move(name), static_cast<uint64_t>(bytes),
          static_cast<Mode>(std::ranges::find(kModes, mode) - kModes.begin())};
}

// "1,5g" would read as a fatal limit of one byte, and another of 5g.
void refuse_comma_in_number(std::string_view flag, std::string_view value) {
  for (size_t at = 1; at < value.size(); at++) {
    if (value[at] == ',' && starts_with_digit(value.substr(at - 1)) &&
        starts_with_digit(value.substr(at + 1)))
      refuse_limit(flag, value, "a comma stands between two limits, so write sizes such as 1.5g or 1500m");
  }
}

}  // namespace

std::vector<MallocLimit> parse_malloc_limits(std::string_view flag, std::string_view value) {
  std::vector<MallocLimit> limits;
  if (ascii::trim(value).empty()) return limits;
  refuse_comma_in_number(flag, value);
  for (const std::string_view text : split(value, ',')) {
    if (limits.size() == kMaxLimits)
      throw UsageError(fmt::format("{} takes at most {} limits", flag, kMaxLimits));
    limits.push_back(parse_limit(flag, text));
  }
  return limits;
}

}  // namespace nmtx::commands
