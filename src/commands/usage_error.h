#pragma once

#include <stdexcept>

namespace nmtx::commands {

// A wrong call. The message is one line, and names the cause.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace nmtx::commands
