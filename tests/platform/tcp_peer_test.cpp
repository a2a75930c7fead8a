#include "platform/tcp_peer.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "platform/descriptor.h"

namespace nmtx::platform {
namespace {

// A real connection on loopback.
class TcpPeer : public testing::Test {
 protected:
  void SetUp() override {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    ASSERT_EQ(bind(listener_.get(), generic, size), 0);
    ASSERT_EQ(listen(listener_.get(), 1), 0);
    ASSERT_EQ(getsockname(listener_.get(), generic, &size), 0);
    own_.port = ntohs(address.sin_port);
    ASSERT_EQ(connect(client_.get(), generic, size), 0);
    ASSERT_EQ(getsockname(client_.get(), generic, &size), 0);
    peer_.port = ntohs(address.sin_port);
  }

  Descriptor listener_{socket(AF_INET, SOCK_STREAM, 0)};
  Descriptor client_{socket(AF_INET, SOCK_STREAM, 0)};
  TcpEndpoint own_{"127.0.0.1"};
  TcpEndpoint peer_{"127.0.0.1"};
};

TEST_F(TcpPeer, IsKnownUntilItClosesItsSocket) {
  EXPECT_EQ(tcp_peer_user(own_, peer_), geteuid());
  EXPECT_EQ(tcp_peer_user({"::ffff:127.0.0.1", own_.port}, {"::ffff:127.0.0.1", peer_.port}), geteuid());
  shutdown(client_.get(), SHUT_WR);
  EXPECT_EQ(tcp_peer_user(own_, peer_), geteuid());
  client_ = {};
  EXPECT_EQ(tcp_peer_user(own_, peer_), std::nullopt) << "what lingers is listed as root's";
}

TEST_F(TcpPeer, OneElsewhereIsNotTakenForALocalOneWithItsPort) {
  EXPECT_EQ(tcp_peer_user(own_, {"192.0.2.1", peer_.port}), std::nullopt);
  EXPECT_EQ(tcp_peer_user(own_, {"", peer_.port}), std::nullopt);
}

TEST(TcpPeerTable, TheIdOfUnmappedUsersNamesNobody) {
  const std::string root = testing::TempDir() + "nmtx-peer-" + std::to_string(getpid());
  std::filesystem::create_directories(root + "/proc/self/net");
  // This address reads the same in either byte order.
  std::ofstream(root + "/proc/self/net/tcp")
      << "  1: 7F01017F:0002 7F01017F:0001 01 0:0 00:0 0 65534  0 77\n";
  const auto user_under = [&root](const char* map) {
    std::ofstream(root + "/proc/self/uid_map") << map;
    return tcp_peer_user({"127.1.1.127", 1}, {"127.1.1.127", 2}, root);
  };
  EXPECT_EQ(user_under("         0          0 4294967295\n"), 65534U);
  EXPECT_EQ(user_under("         0     100000      65536\n"), std::nullopt);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace nmtx::platform
