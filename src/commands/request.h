// A command line that has been checked against the options that its command takes.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nmtx::commands {

enum class ValueType : uint8_t { Text, Choice, Size, Duration, Percent, Count };

struct Option {
  std::string_view key;
  ValueType type = ValueType::Text;
  std::vector<std::string_view> choices;
  std::string_view help;
};

// Hears about once a second how long a command has yet to wait. It may throw, which ends the command.
using WaitListener = std::function<void(int64_t left_ms)>;

// A getter gives nothing if the option was left out.
struct Request {
  std::optional<std::string> text(std::string_view key) const;  // a choice comes in the table's spelling
  std::optional<int64_t> size(std::string_view key) const;
  std::optional<int64_t> duration_ms(std::string_view key) const;
  std::optional<double> percent(std::string_view key) const;  // 2.5 for "2.5%"
  std::optional<int64_t> count(std::string_view key) const;

  // Sleeps, and shows the caller its progress. Throws if the caller leaves or tracking stops meanwhile.
  void wait(int64_t ms) const;

  // A line that parses back to this request.
  std::string line() const;

  std::string command;
  std::map<std::string, std::string, std::less<>> values;
  WaitListener on_wait;
};

}  // namespace nmtx::commands
