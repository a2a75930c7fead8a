// The host's end of the control socket. One thread gathers requests, and each then runs on a thread of its
// own, so no client can hold up another.
#pragma once

#include <cstddef>
#include <string_view>

#include "src/commands/command.h"

namespace nmtx::service {

inline constexpr size_t kMaxRunningCommands = 16;
inline constexpr size_t kMaxSilentClients = 32;

using Handler = commands::Reply (*)(std::string_view line, const commands::WaitListener& on_wait);

// A socket that cannot be opened is reported as degraded, and tried again. Calls of these two must not
// overlap.
void start_server(Handler handler) noexcept;

// Frees the address. Commands that are running still get their replies out.
void stop_server() noexcept;

}  // namespace nmtx::service
