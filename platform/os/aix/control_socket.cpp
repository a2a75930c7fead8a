// AIX has no abstract sockets, so the address is a file in /tmp, beside the JVM's own attach socket.
#include "platform/control_socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cerrno>
#include <string>
#include <system_error>

#include "platform/os/aix/proc.h"
#include "platform/os/aix/system.h"

namespace nmtx::platform {
namespace {

constexpr int kBacklog = 16;

struct Address {
  explicit Address(int64_t pid) {
    name.sun_family = AF_UNIX;
    (aix::system::root_folder() + "/tmp/.nmtx_pid" + std::to_string(pid))
        .copy(name.sun_path, sizeof name.sun_path - 1);
  }
  const char* path() const { return name.sun_path; }
  const sockaddr* generic() const { return reinterpret_cast<const sockaddr*>(&name); }

  sockaddr_un name{};
};

[[noreturn]] void fail(int error, const Address& address) {
  throw std::system_error(error, std::generic_category(), address.path());
}

// AIX cannot set these flags as it makes the socket, so a fork in between lets the child keep it.
Descriptor configured(int number) {
  Descriptor socket(number);
  const bool done =
      socket && fcntl(number, F_SETFD, FD_CLOEXEC) == 0 && fcntl(number, F_SETFL, O_NONBLOCK) == 0;
  return done ? std::move(socket) : Descriptor();
}

// 0 if the file is that process's socket; else the reason, as connect_to_control gives it. Since /tmp is
// sticky, nobody else can swap the file afterwards.
int check_owner(int64_t pid, const Address& address) {
  struct stat file {};
  const auto process = aix::read_status(pid);
  if (!process || lstat(address.path(), &file) != 0) return ECONNREFUSED;
  const bool left_by_earlier_process = file.st_mtime < process->started_unix_seconds;
  if (left_by_earlier_process) return ECONNREFUSED;
  return S_ISSOCK(file.st_mode) && file.st_uid == process->user ? 0 : EADDRINUSE;
}

}  // namespace

Descriptor listen_for_control() {
  const Address address(getpid());
  unlink(address.path());  // a killed process with the same id may have left it
  Descriptor listener = configured(socket(AF_UNIX, SOCK_STREAM, 0));
  // Nobody can connect before the listen, so the mode is set in time.
  if (!listener || bind(listener.get(), address.generic(), sizeof address.name) != 0 ||
      chmod(address.path(), S_IRUSR | S_IWUSR) != 0 || listen(listener.get(), kBacklog) != 0) {
    fail(errno, address);
  }
  return listener;
}

void remove_control_address() noexcept { unlink(Address(getpid()).path()); }

Descriptor accept_control(int listener) noexcept { return configured(accept(listener, nullptr, nullptr)); }

std::optional<uid_t> peer_user(int socket) noexcept { return aix::system::peer_user(socket); }

bool has_control_socket(int64_t pid) { return check_owner(pid, Address(pid)) == 0; }

Descriptor connect_to_control(int64_t pid) {
  const Address address(pid);
  if (const int error = check_owner(pid, address)) fail(error, address);
  Descriptor connection = configured(socket(AF_UNIX, SOCK_STREAM, 0));
  if (!connection || connect(connection.get(), address.generic(), sizeof address.name) != 0) {
    fail(errno, address);
  }
  return connection;
}

}  // namespace nmtx::platform
