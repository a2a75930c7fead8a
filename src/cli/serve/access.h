// Who may read what `serve` offers.
#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "platform/tcp_peer.h"

namespace nmtx::cli::serve {

struct Visitor {
  platform::TcpEndpoint server;
  platform::TcpEndpoint client;
  std::optional<std::string> host_header;
  bool forwarded = false;  // a proxy says that it asks for someone else
};

class Access {
 public:
  // `allowed` is the value of allow=: who may read, beside this user and root. Throws UsageError.
  Access(std::string listen_host, const std::optional<std::string>& allowed);

  // Why the visitor may not have the page, and how to change that; nothing if it may.
  std::optional<std::string> refusal(const Visitor& visitor, bool wants_metrics) const;

 private:
  std::optional<std::string> refusal_of_host(const std::string& host, bool is_open) const;
  std::optional<std::string> refusal_of_user(const Visitor& visitor) const;

  std::string listen_host_;
  std::set<uid_t> users_;
  bool everyone_ = false;
};

}  // namespace nmtx::cli::serve
