#include "src/cli/attach/listener.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <optional>
#include <system_error>
#include <thread>

#include "platform/foreign_process.h"
#include "src/cli/attach/readiness.h"
#include "src/cli/processes.h"

namespace nmtx::cli {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto kPollInterval = 10ms;
constexpr auto kStartTimeout = 4s;
constexpr auto kSignalTimeout = 10s;
constexpr int kSignals = 2;  // a JVM that is starting drops one
constexpr timeval kReplyTimeout{.tv_sec = 60};

[[noreturn]] void refuse(int64_t pid, std::string_view reason) {
  throw std::runtime_error(fmt::format("process {} {}", pid, reason));
}

// What is left to read, up to a bound; nothing if that fails.
std::optional<std::string> read_rest(const platform::Descriptor& source) {
  constexpr size_t kLimit = size_t{1} << 20;
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (bytes.size() < kLimit) {
    const ssize_t count = read(source.get(), buffer.data(), buffer.size());
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return std::nullopt;
    if (count > 0) bytes.append(buffer.data(), count);
  }
  return bytes;
}

std::string performance_data(const platform::ProcessInfo& process,
                             const platform::ProcessInternals& internals) {
  for (const std::string& path : internals.mapped_files) {
    const size_t folder = path.rfind("/hsperfdata_");
    if (folder == std::string::npos || !path.ends_with(fmt::format("/{}", process.inner_pid))) continue;
    const auto file =
        platform::open_as_seen_by(process.pid, "/tmp" + path.substr(folder), O_RDONLY | O_NONBLOCK);
    if (file) return read_rest(file).value_or("");
  }
  return {};
}

// Throws for a process that waiting will not help.
Readiness readiness_of(int64_t pid) {
  const platform::ProcessInfo process = reachable_process(pid);
  const platform::ProcessInternals internals = platform::inspect_process(pid);
  const Readiness readiness =
      judge_readiness(process.arguments, internals, performance_data(process, internals));
  if (is_hopeless(readiness)) refuse(pid, explain(readiness));
  return readiness;
}

const platform::ProcessInfo& checked(const platform::ProcessInfo& process) {
  readiness_of(process.pid);
  return process;
}

}  // namespace

AttachListener::AttachListener(const platform::ProcessInfo& process)
    : process_(checked(process)), tmp_(process, "/tmp") {
  const auto deadline = steady_clock::now() + kStartTimeout;
  while (!(unused_connection_ = connect())) {
    const Readiness readiness = readiness_of(process.pid);
    if (readiness == Readiness::TakesSignal) {
      wake();
      return;
    }
    if (steady_clock::now() > deadline) refuse(process.pid, explain(readiness));
    std::this_thread::sleep_for(5 * kPollInterval);
  }
}

// A JVM that finds the file when SIGQUIT comes opens its socket, in place of printing its threads.
void AttachListener::wake() {
  std::optional<GuestFile> request;
  for (int signal = 0; signal < kSignals; ++signal) {
    try {
      if (!request) request.emplace(tmp_, fmt::format(".attach_pid{}", process_.inner_pid), "");
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::file_exists) throw;  // another client's serves as well
    }
    if (readiness_of(process_.pid) != Readiness::TakesSignal) break;
    if (kill(static_cast<pid_t>(process_.pid), SIGQUIT) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot signal the JVM");
    }
    for (const auto deadline = steady_clock::now() + kSignalTimeout; steady_clock::now() < deadline;) {
      std::this_thread::sleep_for(kPollInterval);
      if ((unused_connection_ = connect())) return;
      reachable_process(process_.pid);
    }
  }
  refuse(process_.pid, explain(Readiness::TakesSignal));
}

// Empty if nothing listens, as when a JVM that was killed has left its socket behind.
platform::Descriptor AttachListener::connect() const {
  const std::string name = fmt::format(".java_pid{}", process_.inner_pid);
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  tmp_.path_here(name).copy(address.sun_path, sizeof address.sun_path - 1);

  const ActingAs owner(process_);
  platform::Descriptor connection(socket(AF_UNIX, SOCK_STREAM, 0));
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(connection.get(), SOL_SOCKET, option, &kReplyTimeout, sizeof kReplyTimeout);
  }
  if (::connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    const int error = errno;
    if (error == ENOENT || error == ECONNREFUSED) return {};
    throw std::system_error(
        error, std::generic_category(),
        fmt::format("cannot reach {} of process {}", tmp_.path_there(name), process_.pid));
  }
  if (platform::peer_process(connection.get()).value_or(process_.pid) != process_.pid) {
    refuse(process_.pid,
           fmt::format("shares {} with another process; give it a /tmp of its own, or restart it "
                       "with -agentpath:libnmtx.so",
                       tmp_.path_there(name)));
  }
  return connection;
}

std::string AttachListener::exchange(std::string_view request) {
  const platform::Descriptor connection = unused_connection_ ? std::move(unused_connection_) : connect();
  const bool sent = connection && send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL) ==
                                      static_cast<ssize_t>(request.size());
  std::string reply = sent ? read_rest(connection).value_or("") : "";
  if (reply.empty()) {
    reachable_process(process_.pid);
    refuse(process_.pid, "did not answer the attach request: it is hung or exiting, or it refuses this user");
  }
  return reply;
}

}  // namespace nmtx::cli
