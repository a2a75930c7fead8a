// Who is at the other end of a TCP connection.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace nmtx::platform {

struct TcpEndpoint {
  std::string address;  // numeric, of either IP version
  int port = 0;
};

// The user who owns the peer's socket, by the kernel's word. Nothing if the peer is on another machine or in
// another network namespace, if it has closed its socket, or if the OS does not tell. `root` stands for "/".
std::optional<uid_t> tcp_peer_user(const TcpEndpoint& own, const TcpEndpoint& peer,
                                   const std::string& root = "");

}  // namespace nmtx::platform
