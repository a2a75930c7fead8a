#include "platform/call_trace.h"

namespace nmtx::platform {

// Later updates of 17 have the code too, but it is not known which was the first.
CallTraceRules call_trace_rules() noexcept { return {.oldest_safe_release = 21, .needs_context = true}; }

}  // namespace nmtx::platform
