#include "src/commands/values.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "platform/ascii.h"
#include "src/formats/text.h"

namespace nmtx::commands {
namespace {

constexpr size_t kLongestCitation = 80;
constexpr double kLargestAmount = 0x1p53;  // every whole number up to here is exact
constexpr std::string_view kDigits = "0123456789";

struct Unit {
  std::string_view names;
  double factor;
};

constexpr std::array<Unit, 5> kSizeUnits = {{{"b byte bytes", 1},
                                             {"k kb ki kib", 0x1p10},
                                             {"m mb mi mib", 0x1p20},
                                             {"g gb gi gib", 0x1p30},
                                             {"t tb ti tib", 0x1p40}}};
constexpr std::array<Unit, 5> kTimeUnits = {{{"ms msec millis", 1},
                                             {"s sec secs second seconds", 1e3},
                                             {"m min mins minute minutes", 60e3},
                                             {"h hr hour hours", 3600e3},
                                             {"d day days", 86400e3}}};

[[noreturn]] void refuse(std::string_view key, std::string_view value, std::string_view expected) {
  throw UsageError(fmt::format("bad value {} for {}: expected {}", cited(value), key, expected));
}

std::string_view take_while(std::string_view& text, std::string_view allowed) {
  text = ascii::trim(text);
  const std::string_view taken = text.substr(0, text.find_first_not_of(allowed));
  text.remove_prefix(taken.size());
  return taken;
}

// strtod would follow the host's locale.
std::optional<double> take_number(std::string_view& text) {
  std::string digits(take_while(text, ".0123456789"));
  size_t decimals = 0;
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    decimals = digits.size() - point;
  }
  const std::optional<uint64_t> number = ascii::to_integer<uint64_t>(digits);
  if (!number) return std::nullopt;
  return static_cast<double>(*number) / std::pow(10.0, static_cast<double>(decimals));
}

std::optional<double> take_amount(std::string_view& text, std::span<const Unit> units) {
  const std::optional<double> number = take_number(text);
  const std::string_view name = take_while(text, "abcdefghijklmnopqrstuvwxyz");
  for (const Unit& unit : units) {
    if (number && std::ranges::count(ascii::split(unit.names), name) > 0) return *number * unit.factor;
  }
  return std::nullopt;
}

int64_t whole(std::string_view key, std::string_view value, double amount) {
  if (amount > kLargestAmount) refuse(key, value, "a smaller one");
  return std::llround(amount);
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); i++) {
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != to[i - 1])}));
    }
  }
  return row.back();
}

}  // namespace

int64_t parse_size(std::string_view key, std::string_view value) {
  std::string text = ascii::lower(ascii::trim(value));
  // A point needs a unit: "1.024" may mean a thousand and twenty-four.
  if (text.find_first_not_of(kDigits) == std::string::npos) text += 'b';
  std::string_view rest = text;
  const std::optional<double> bytes = take_amount(rest, kSizeUnits);
  if (!bytes || !rest.empty()) refuse(key, value, "a size, such as 4096, 64k or 1.5g");
  return whole(key, value, *bytes);
}

int64_t parse_duration_ms(std::string_view key, std::string_view value) {
  std::string text = ascii::lower(ascii::trim(value));
  if (text.find_first_not_of(".0123456789") == std::string::npos) text += 's';
  double total = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::optional<double> ms = take_amount(rest, kTimeUnits);
    if (!ms) refuse(key, value, "a duration, such as 500ms, 60s, 10m or 1h30m");
    total += *ms;
  }
  return whole(key, value, total);
}

double parse_percent(std::string_view key, std::string_view value) {
  std::string_view rest = value;
  const std::optional<double> percent = take_number(rest);
  if (!percent || *percent > 100 || !(rest.empty() || ascii::trim(rest) == "%")) {
    refuse(key, value, "a percentage from 0 to 100, such as 0.5");
  }
  return *percent;
}

int64_t parse_count(std::string_view key, std::string_view value) {
  const std::optional<int64_t> count = ascii::to_integer<int64_t>(ascii::trim(value));
  if (!count || *count < 0) refuse(key, value, "a whole number");
  return *count;
}

std::string_view parse_choice(std::string_view key, std::string_view value,
                              std::span<const std::string_view> choices) {
  const std::string_view best = nearest(ascii::trim(value), choices);
  if (ascii::lower(best) != ascii::lower(ascii::trim(value))) {
    refuse(key, value, fmt::format("{}; did you mean {}?", ascii::join(choices, "|"), best));
  }
  return best;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> known) {
  const std::string typed = ascii::lower(word.substr(0, kLongestCitation));
  return *std::ranges::min_element(known, {}, [&](std::string_view each) {
    const std::string name = ascii::lower(each);
    const bool shortened = typed.size() >= 3 && name.find(typed) != std::string::npos;
    return std::pair(!shortened, edit_distance(typed, name));
  });
}

bool is_slip_for(std::string_view word, std::string_view name) {
  const std::string typed = ascii::lower(word.substr(0, kLongestCitation));
  const size_t distance = edit_distance(typed, name);
  return distance <= 1 || (distance == 2 && std::ranges::is_permutation(typed, name));
}

std::string cited(std::string_view text) {
  size_t end = std::min(text.size(), kLongestCitation);
  const auto is_inside_a_character = [&] { return end < text.size() && (text[end] & 0xc0) == 0x80; };
  while (is_inside_a_character() && end + 3 > kLongestCitation) end--;
  return fmt::format("'{}{}'", formats::printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

std::vector<std::string> split_words(std::string_view line) {
  ascii::QuotedWords split = ascii::split_quoted(line);
  if (split.ends_inside_quotes) throw UsageError(fmt::format("a quote is not closed in {}", cited(line)));
  return std::move(split.words);
}

}  // namespace nmtx::commands
