// AIX names the peer only of a Unix socket.
#include "platform/tcp_peer.h"

namespace nmtx::platform {

std::optional<uid_t> tcp_peer_user(const TcpEndpoint& /*own*/, const TcpEndpoint& /*peer*/,
                                   const std::string& /*root*/) {
  return std::nullopt;
}

}  // namespace nmtx::platform
