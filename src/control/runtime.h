// The tracker as a whole, in the process that it tracks. Every door comes in here.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <string_view>

#include "src/control/command.h"
#include "src/control/flags.h"

namespace nmtx::control {

enum class Arrival : uint8_t {
  WithProcess,
  WithVm,    // the VM has yet to start; host_started follows
  Attached,  // the process was running already
};

// Installs the hooks, opens the books and the socket, and starts the services. It does nothing if tracking is
// off or running already. Throws std::runtime_error if the books cannot be opened.
// `catch_up` may enter what is older than the books, before anybody reads them.
void start(const Flags& flags, Arrival arrival, const std::function<void()>& catch_up = {});

// For a running tracker whose socket thread could not be started.
void reopen_socket() noexcept;

// One line on standard error, which needs no memory.
void tell_start_failed(const std::exception& failure) noexcept;

// True in a forked child of a tracked process, where nothing can start. It says so on standard error.
bool refuses_forked_child() noexcept;

// The VM has finished starting: growth counts from here.
void host_started() noexcept;

// The VM or the process is ending: print and write what is due. Only the first call acts.
void host_exiting() noexcept;

// Stops the services, the socket and the books. `start` may follow.
void stop() noexcept;

// Runs one command line against this process, with the tracker's rights.
Reply execute(std::string_view line, Door door, const WaitListener& on_wait = {}) noexcept;

// This process. Use it only while track::running(), and hold a track::Untracked meanwhile.
Target& live_target();

// Takes this process's baseline.
void take_baseline();

}  // namespace nmtx::control
