#include "src/commands/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "platform/signals.h"
#include "src/commands/values.h"

namespace nmtx::commands {
namespace {

template <typename T>
std::optional<T> parsed(const Request& request, std::string_view key,
                        T (*parse)(std::string_view, std::string_view)) {
  const std::optional<std::string> value = request.text(key);
  return value ? std::optional(parse(key, *value)) : std::nullopt;
}

}  // namespace

std::optional<std::string> Request::text(std::string_view key) const {
  const auto found = values.find(key);
  return found != values.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<int64_t> Request::size(std::string_view key) const { return parsed(*this, key, parse_size); }

std::optional<int64_t> Request::duration_ms(std::string_view key) const {
  return parsed(*this, key, parse_duration_ms);
}

std::optional<double> Request::percent(std::string_view key) const {
  return parsed(*this, key, parse_percent);
}

std::optional<int64_t> Request::count(std::string_view key) const { return parsed(*this, key, parse_count); }

void Request::wait(int64_t ms) const {
  using std::chrono::milliseconds;
  const auto start = std::chrono::steady_clock::now();
  for (int64_t left = ms;;) {
    if (on_wait) on_wait(std::max<int64_t>(left, 0));
    if (left <= 0) return;
    const platform::SignalsResumed resumed;
    std::this_thread::sleep_for(milliseconds(std::min<int64_t>(left, 1000)));
    left = ms - std::chrono::floor<milliseconds>(std::chrono::steady_clock::now() - start).count();
  }
}

std::string Request::line() const {
  std::string line = command;
  for (const auto& [key, value] : values) line += fmt::format(" {}={}", key, quote_word(value));
  return line;
}

}  // namespace nmtx::commands
