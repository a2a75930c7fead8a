#include "src/cli/serve/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include "platform/ascii.h"

namespace nmtx::cli::serve {

Address split_address(std::string_view text) {
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  std::string_view host = ascii::trim(text.substr(0, colon));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (colon == std::string_view::npos) return {ascii::lower(host)};
  return {ascii::lower(host), std::string(ascii::trim(text.substr(colon + 1)))};
}

bool is_loopback(const std::string& host) {
  in_addr address{};
  const bool in_127 =
      inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return in_127 || host == "::1" || host == "localhost";
}

bool is_numeric_address(const std::string& host) {
  in6_addr address{};
  return inet_pton(AF_INET, host.c_str(), &address) == 1 || inet_pton(AF_INET6, host.c_str(), &address) == 1;
}

}  // namespace nmtx::cli::serve
