// Hosts and ports, as `listen=` and the Host header write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace nmtx::cli::serve {

struct Address {
  std::string host;  // in small letters, and without brackets
  std::optional<std::string> port;
};

// "host", "host:port" or "[::1]:port".
Address split_address(std::string_view text);

bool is_loopback(const std::string& host);

bool is_numeric_address(const std::string& host);

}  // namespace nmtx::cli::serve
