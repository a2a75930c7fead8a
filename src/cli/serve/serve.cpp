#include "src/cli/serve/serve.h"

#include <fmt/core.h>
#include <httplib.h>

#include <csignal>
#include <cstring>

#include "platform/ascii.h"
#include "src/cli/serve/access.h"
#include "src/cli/serve/address.h"
#include "src/cli/serve/site.h"
#include "src/commands/flags.h"
#include "src/commands/values.h"
#include "src/formats/text.h"

namespace nmtx::cli::serve {
namespace {

using commands::cited;
using commands::UsageError;

constexpr const char* kLoopback = "127.0.0.1";
constexpr int kDefaultPort = 9747;
constexpr int64_t kDefaultTimeoutMs = 3000;
constexpr size_t kThreads = 16;

std::pair<std::string, int> host_and_port(const std::string& listen) {
  const bool is_port = listen.find_first_not_of("0123456789") == std::string::npos;
  const auto [host, port_text] = is_port ? Address{kLoopback, listen} : split_address(listen);
  const std::optional<uint16_t> port = port_text ? ascii::to_integer<uint16_t>(*port_text) : kDefaultPort;
  if (!port || host.find('/') != std::string::npos ||
      (host.find(':') != std::string::npos && !listen.starts_with('['))) {
    throw UsageError(fmt::format("listen={} is not PORT, HOST:PORT or [IPV6]:PORT, with a port up to 65535",
                                 cited(listen)));
  }
  if (host.empty()) {
    throw UsageError(
        fmt::format("listen={0} names no host: give 127.0.0.1:{1} for this machine, or 0.0.0.0:{1} for "
                    "everyone",
                    cited(listen), *port));
  }
  return {host, *port};
}

std::set<int64_t> pids_of(const commands::Request& request) {
  const std::optional<std::string> list = request.text("pids");
  std::set<int64_t> pids;
  if (!list) return pids;
  for (const std::string_view word : ascii::split(*list, ", \t\r\n")) {
    const int32_t pid = ascii::to_integer<int32_t>(word).value_or(0);
    if (pid <= 0) throw UsageError(fmt::format("{} in pids= is not a pid", cited(word)));
    pids.insert(pid);
  }
  if (pids.empty()) throw UsageError("pids= names no process");
  return pids;
}

Visitor visitor_of(const httplib::Request& request) {
  Visitor visitor{.server = {request.local_addr, request.local_port},
                  .client = {request.remote_addr, request.remote_port},
                  .forwarded = request.has_header("Forwarded") || request.has_header("X-Forwarded-For") ||
                               request.has_header("X-Real-IP") || request.has_header("Via")};
  if (request.has_header("Host")) visitor.host_header = request.get_header_value("Host");
  return visitor;
}

Page answer(Site& site, const Access& access, const httplib::Request& request) {
  if (request.method != "GET" && request.method != "HEAD") return {405, "This server is read-only.\n"};
  if (const auto refusal = access.refusal(visitor_of(request), Site::is_metrics(request.path)))
    return {403, formats::wrap(*refusal)};
  if (request.has_param("seconds"))
    return {400, "There are no delta profiles; take two, and use pprof -diff_base.\n"};
  try {
    return site.get(request.path);
  } catch (const std::exception& failure) {
    return {500, fmt::format("{}\n", failure.what())};
  }
}

void respond(Page page, httplib::Response& response) {
  response.status = page.status;
  response.set_header("Cache-Control", "no-store");
  response.set_header("X-Content-Type-Options", "nosniff");
  if (page.status == 405) response.set_header("Allow", "GET, HEAD");
  if (page.status != 200) response.set_header("X-Go-Pprof", "1");  // has pprof show the message
  // A provider keeps httplib from spending seconds on Brotli for a report that is compressed already.
  const size_t size = page.body.size();
  response.set_content_provider(
      size, page.type, [body = std::move(page.body)](size_t offset, size_t length, httplib::DataSink& sink) {
        return offset < body.size() && sink.write(&body[offset], std::min(length, body.size() - offset));
      });
}

commands::Command about() {
  using commands::ValueType;
  return {
      .name = "serve",
      .summary = "metrics, profiles and reports over HTTP",
      .help =
          "Serves this user's tracked processes, as they come and go: an index at /, Prometheus metrics at "
          "/metrics, the HTML report at /PID/report and a profile at /PID/debug/pprof/heap. It is read-only. "
          "Whoever reaches it may read the metrics, but only this user and root the rest.",
      .options = {
          {"listen",
           ValueType::Text,
           {},
           "HOST:PORT, or a port on loopback; 0 takes a free one (default: 127.0.0.1:9747)"},
          {"allow",
           ValueType::Text,
           {},
           "who else may read the reports: local users, as in allow=alice,1002, or everyone"},
          {"pids", ValueType::Text, {}, "serve only these processes, as in pids=12,345"},
          {"timeout", ValueType::Duration, {}, "how long a scrape waits for a process (default: 3s)"}}};
}

commands::Reply run(const Call& call) {
  const commands::Request& request = call.request;
  if (request.text("file")) throw UsageError("serve does not take file=");
  const int64_t timeout_ms = request.duration_ms("timeout").value_or(kDefaultTimeoutMs);
  if (timeout_ms == 0) throw UsageError("timeout= must be more than 0");
  const auto [host, port] = host_and_port(request.text("listen").value_or(kLoopback));
  const Access access(host, request.text("allow"));
  Site site(pids_of(request), timeout_ms);

  httplib::Server server;
  server.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
  server.set_keep_alive_max_count(1);  // an idle connection would hold a thread
  // The default, SO_REUSEPORT, would let a second server share the port unnoticed.
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_pre_routing_handler([&site, &access](const httplib::Request& in, httplib::Response& out) {
    respond(answer(site, access, in), out);
    return httplib::Server::HandlerResponse::Handled;
  });

  errno = 0;
  const int bound = port == 0 ? server.bind_to_any_port(host) : server.bind_to_port(host, port) ? port : -1;
  const std::string name = host.find(':') == std::string::npos ? host : "[" + host + "]";
  if (bound < 0) {
    const bool by_bind = errno == EADDRINUSE || errno == EADDRNOTAVAIL || errno == EACCES;
    throw std::runtime_error(fmt::format("cannot listen on {}: {}", cited(fmt::format("{}:{}", name, port)),
                                         by_bind ? std::strerror(errno) : "no such address"));
  }
  // Nothing needs saving. As a container's first process, it would ignore a signal that has no handler.
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { _exit(0); });
  fmt::print("Serving on http://{}:{}/\n", name, bound);
  std::fflush(stdout);
  if (!server.listen_after_bind()) throw std::runtime_error("the listening socket failed");
  return {};
}

}  // namespace

LocalCommand command() { return {about(), Aim::Nothing, run}; }

}  // namespace nmtx::cli::serve
