// Looks the peer's socket up in the kernel's tables for this network namespace.
#include "platform/tcp_peer.h"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <array>
#include <cstdint>

#include "platform/ascii.h"
#include "platform/os/linux/text_file.h"

namespace nmtx::platform {
namespace {

// The tables print an address as words in the CPU's byte order, so these are the same everywhere.
using AddressWords = std::array<uint32_t, 4>;

// An IPv4 address takes its form in IPv6, ::ffff:a.b.c.d, since a socket of either version may use it.
std::optional<AddressWords> address_words(const std::string& address) {
  const std::string plain = address.substr(0, address.find('%'));
  const std::string version_6 = plain.find(':') == std::string::npos ? "::ffff:" + plain : plain;
  AddressWords words{};
  if (inet_pton(AF_INET6, version_6.c_str(), words.data()) != 1) return std::nullopt;
  return words;
}

bool is_version_4(const AddressWords& words) {
  return words[0] == 0 && words[1] == 0 && words[2] == htonl(0xffff);
}

std::string table_entry(const AddressWords& words, int port, bool version_6) {
  std::string text;
  for (size_t index = version_6 ? 0 : 3; index < words.size(); index++)
    text += fmt::format("{:08X}", words[index]);
  return fmt::format("{}:{:04X}", text, port);
}

// The columns are: slot, local, remote, state, queues, timer, retransmits, uid, timeout, inode.
std::optional<uid_t> owner_in_table(const std::string& path, std::string_view local,
                                    std::string_view remote) {
  std::optional<uid_t> owner;
  for_each_line(path, [&](std::string_view line) {
    take_word(line);
    if (take_word(line) != local || take_word(line) != remote) return true;
    const std::vector<std::string_view> rest = ascii::split(line);
    // A socket that was closed lingers with no inode, and shows root as its owner.
    if (rest.size() > 6 && ascii::to_integer<uint64_t>(rest[6]).value_or(0) != 0)
      owner = ascii::to_integer<uid_t>(rest[4]);
    return !owner;
  });
  return owner;
}

// Inside a user namespace, all the users that it does not map show as one id.
bool may_stand_for_others(uid_t user, const std::string& root) {
  constexpr int64_t kDefaultOverflowUser = 65534;
  constexpr int64_t kAllUsers = UINT32_MAX;
  return user == number_in_file(root + "/proc/sys/kernel/overflowuid").value_or(kDefaultOverflowUser) &&
         number_in_file(root + "/proc/self/uid_map", 2).value_or(kAllUsers) != kAllUsers;
}

}  // namespace

std::optional<uid_t> tcp_peer_user(const TcpEndpoint& own, const TcpEndpoint& peer, const std::string& root) {
  const std::optional<AddressWords> here = address_words(own.address);
  const std::optional<AddressWords> there = address_words(peer.address);
  if (!here || !there) return std::nullopt;
  // A table that changes while it is read may skip a line, so each gets a second look.
  for (const bool version_6 : {false, true, false, true}) {
    if (!version_6 && !(is_version_4(*here) && is_version_4(*there))) continue;
    const std::optional<uid_t> owner =
        owner_in_table(root + (version_6 ? "/proc/self/net/tcp6" : "/proc/self/net/tcp"),
                       table_entry(*there, peer.port, version_6), table_entry(*here, own.port, version_6));
    if (owner) return may_stand_for_others(*owner, root) ? std::nullopt : owner;
  }
  return std::nullopt;
}

}  // namespace nmtx::platform
