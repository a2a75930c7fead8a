// Values as people type them, in any case and with stray blanks. A bad one throws a UsageError that names
// `key`.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/quoting.h"
#include "src/commands/usage_error.h"

namespace nmtx::commands {

// "4096", "64k", "1.5G", "16MiB", "16 MB": all in powers of 1024.
int64_t parse_size(std::string_view key, std::string_view value);

// "250ms", "60s", "5m", "1.5h", "1h30m", "2d". A bare number is seconds.
int64_t parse_duration_ms(std::string_view key, std::string_view value);

// "2.5" or "2.5%", from 0 to 100.
double parse_percent(std::string_view key, std::string_view value);

int64_t parse_count(std::string_view key, std::string_view value);

// The one of `choices` that `value` spells.
std::string_view parse_choice(std::string_view key, std::string_view value,
                              std::span<const std::string_view> choices);

// The one of `known`, which is not empty, that is spelled most like `word`.
std::string_view nearest(std::string_view word, std::span<const std::string_view> known);

// Whether `word` is `name`, give or take its case and a slip of the fingers.
bool is_slip_for(std::string_view word, std::string_view name);

// A user's text for a one-line message: in quotes, printable and cut short.
std::string cited(std::string_view text);

// As ascii::split_quoted, but it refuses a quote that is not closed.
std::vector<std::string> split_words(std::string_view line);

using ascii::quote_word;

}  // namespace nmtx::commands
