// When and how HotSpot's AsyncGetCallTrace may be called. Finding the symbol proves nothing: on PowerPC,
// older VMs export it and abort when it is called.
#pragma once

#include <cstdint>
#include <string_view>

namespace nmtx::platform {

struct CallTraceRules {
  int oldest_safe_release = 0;  // 0 if every VM that exports the function is safe
  bool needs_context = false;   // the VM reads the ucontext without checking it for null
  // Where HotSpot's call stub keeps its JavaCallWrapper, in words from the frame pointer. 0 where frames are
  // not laid out as the tracker's own walk expects, which leaves AsyncGetCallTrace.
  int call_wrapper_slot = 0;
};

// Those of this OS and CPU.
CallTraceRules call_trace_rules() noexcept;

// Takes the properties java.vm.name and java.vm.version.
bool call_trace_is_safe(std::string_view vm_name, std::string_view vm_version,
                        const CallTraceRules& rules = call_trace_rules()) noexcept;

using AsyncGetCallTrace = void (*)(void* trace, int32_t depth, void* context);

// Calls `function` for the calling thread, with the context that the VM needs here. Safe inside a hook.
void take_call_trace(AsyncGetCallTrace function, void* trace, int32_t depth) noexcept;

}  // namespace nmtx::platform
