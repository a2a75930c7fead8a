#include "src/tracker/run.h"

#include <chrono>

namespace nmtx::tracker {

int64_t steady_ms() noexcept {
  using std::chrono::milliseconds;
  return std::chrono::duration_cast<milliseconds>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

int64_t Run::elapsed_ms() const noexcept { return steady_ms() - started_ms; }

}  // namespace nmtx::tracker
