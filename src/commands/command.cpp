#include "src/commands/command.h"

#include <new>

namespace nmtx::commands {

Reply failure_reply() noexcept {
  try {
    try {
      throw;
    } catch (const UsageError& error) {
      return {Status::WrongCall, error.what()};
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      return {Status::Failed, error.what()};
    }
  } catch (...) {
    return {Status::Failed, "out of memory"};  // short enough to need none
  }
}

}  // namespace nmtx::commands
