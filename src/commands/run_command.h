// Every way in to the tracker calls this.
#pragma once

#include <cstdint>
#include <string_view>

#include "src/commands/command.h"

namespace nmtx::commands {

enum class Caller : uint8_t {
  Remote,     // the socket or JMX: the host reads and writes no file for it
  InProcess,  // the APIs and stock jcmd: `file=` is written by the host
};

// Parses `line`, checks it against the table and runs it.
Reply run_command(Target& target, std::string_view line, Caller caller,
                  const WaitListener& on_wait = {}) noexcept;

}  // namespace nmtx::commands
