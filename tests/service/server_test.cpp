#include "src/service/server.h"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <system_error>
#include <thread>

#include "platform/control_socket.h"
#include "src/service/protocol.h"

namespace nmtx::service {
namespace {

using commands::Reply;
using commands::WaitListener;
using platform::Descriptor;

constexpr size_t kLongReply = 4 << 20;

Reply echo(std::string_view line, const WaitListener& on_wait) {
  if (line == "wait") on_wait(5);
  if (line == "stop") stop_server();
  return {.text = line == "long" ? std::string(kLongReply, 'x') : std::string(line)};
}

Descriptor send_line(const std::string& line) {
  Descriptor socket = platform::connect_to_control(getpid());
  EXPECT_TRUE(protocol::send_all(socket.get(), line + '\0'));
  return socket;
}

// All that follows the greeting.
std::string answer_on(const Descriptor& socket) {
  std::string received;
  std::array<char, 4096> chunk{};
  for (pollfd input{.fd = socket.get(), .events = POLLIN}; poll(&input, 1, -1) > 0;) {
    const ssize_t count = recv(socket.get(), chunk.data(), chunk.size(), 0);
    if (count <= 0) break;
    received.append(chunk.data(), count);
  }
  return received.substr(protocol::kGreeting.size());
}

class ServerTest : public testing::Test {
 protected:
  void SetUp() override { start_server(echo); }
  void TearDown() override { stop_server(); }
};

TEST_F(ServerTest, TellsOfAWaitBeforeTheReply) {
  EXPECT_EQ(answer_on(send_line("wait")), "wait 5\nreply 0 4\nwait");
}

TEST_F(ServerTest, GivesEachOfManyClientsItsOwnReply) {
  std::vector<std::jthread> clients;
  for (const char* name : {"a", "b", "c", "d"}) {
    clients.emplace_back([line = std::string(name)] {
      for (int i = 0; i < 25; i++) EXPECT_EQ(answer_on(send_line(line)), "reply 0 1\n" + line);
    });
  }
}

TEST_F(ServerTest, AClientThatDoesNotReadHoldsUpNobody) {
  const Descriptor slow = send_line("long");
  EXPECT_EQ(answer_on(send_line("a")), "reply 0 1\na");
  EXPECT_EQ(answer_on(slow).size(), kLongReply + std::string_view("reply 0 4194304\n").size());
}

TEST_F(ServerTest, ACommandMayStopItAndItStartsAgain) {
  EXPECT_EQ(answer_on(send_line("stop")), "reply 0 4\nstop");
  EXPECT_THROW(platform::connect_to_control(getpid()), std::system_error);
  start_server(echo);
  EXPECT_EQ(answer_on(send_line("a")), "reply 0 1\na");
}

TEST_F(ServerTest, AForkedChildDoesNotKeepTheAddress) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  const Descriptor here(ends[0]);
  const Descriptor there(ends[1]);
  char letter = 0;
  const pid_t child = fork();
  if (child == 0) _exit(write(there.get(), &letter, 1) + read(there.get(), &letter, 1));
  ASSERT_EQ(read(here.get(), &letter, 1), 1);
  stop_server();
  EXPECT_FALSE(platform::has_control_socket(getpid()));
  ASSERT_EQ(write(here.get(), &letter, 1), 1);
  waitpid(child, nullptr, 0);
}

}  // namespace
}  // namespace nmtx::service
