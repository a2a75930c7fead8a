#include "src/cli/serve/access.h"

#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <array>

#include "platform/ascii.h"
#include "src/cli/serve/address.h"
#include "src/commands/flags.h"
#include "src/commands/values.h"

namespace nmtx::cli::serve {
namespace {

constexpr std::string_view kWhoMayRead =
    "Only root and the user who runs `nmtx serve` may read this; /metrics is open to all.";

uid_t user_named(const std::string& word) {
  if (const std::optional<uid_t> number = ascii::to_integer<uid_t>(word)) return *number;
  if (const passwd* entry = getpwnam(word.c_str())) return entry->pw_uid;
  throw commands::UsageError(
      fmt::format("{} in allow= is no user; give names or uids, or allow=everyone", commands::cited(word)));
}

std::string machine_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return ascii::lower(name.data());
}

}  // namespace

Access::Access(std::string listen_host, const std::optional<std::string>& allowed)
    : listen_host_(std::move(listen_host)), users_{0, geteuid()} {
  if (!allowed) return;
  const std::vector<std::string_view> words = ascii::split(*allowed, ", \t\r\n");
  if (words.empty()) throw commands::UsageError("allow= names no user");
  for (const std::string_view word : words) {
    if (ascii::lower(word) == "everyone") {
      everyone_ = true;
    } else {
      users_.insert(user_named(std::string(word)));
    }
  }
}

std::optional<std::string> Access::refusal(const Visitor& visitor, bool wants_metrics) const {
  const bool is_open = wants_metrics || everyone_;
  if (visitor.host_header) {
    if (auto reason = refusal_of_host(split_address(*visitor.host_header).host, is_open)) return reason;
  }
  return is_open ? std::nullopt : refusal_of_user(visitor);
}

// A web page can point a name of its own at this address, and then read with its visitor's rights.
std::optional<std::string> Access::refusal_of_host(const std::string& host, bool is_open) const {
  if (is_loopback(host)) return std::nullopt;
  if (is_loopback(listen_host_))
    return "This server listens on loopback, and answers only to localhost or a loopback address.";
  if (is_open || is_numeric_address(host) || host == listen_host_ || host == machine_name())
    return std::nullopt;
  return "This server does not know itself by that name; ask for it by its IP address.";
}

std::optional<std::string> Access::refusal_of_user(const Visitor& visitor) const {
  const std::optional<uid_t> user =
      visitor.forwarded ? std::nullopt : platform::tcp_peer_user(visitor.server, visitor.client);
  if (!user) {
    return fmt::format(
        "{} The system does not say who you are, as for any request from another machine or container, or "
        "through a proxy. Use an SSH tunnel, or start the server with allow=everyone.",
        kWhoMayRead);
  }
  if (users_.contains(*user)) return std::nullopt;
  return fmt::format("{0} You are user {1}: the server would let you in with allow={1}.", kWhoMayRead, *user);
}

}  // namespace nmtx::cli::serve
