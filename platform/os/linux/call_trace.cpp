#include "platform/call_trace.h"

namespace nmtx::platform {

CallTraceRules call_trace_rules() noexcept {
#if defined(__powerpc64__)
  return {.oldest_safe_release = 17, .needs_context = true};
#elif defined(__aarch64__)
  return {.call_wrapper_slot = -8};
#else
  return {.call_wrapper_slot = -6};
#endif
}

}  // namespace nmtx::platform
