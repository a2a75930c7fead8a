// How a call enters a function. Only PowerPC does not simply jump to the function's address:
// - With ELFv2 (little-endian), a module's own call slots skip the instructions that set up its TOC.
// - With ELFv1, a function's address is that of a descriptor, and a call slot is a copy of the descriptor.
#pragma once

#include <cstdint>

namespace nmtx::platform {

#if defined(__powerpc64__) && _CALL_ELF == 2
inline constexpr uint8_t kLocalEntryBits = 0xE0;  // of a symbol's st_other
inline constexpr uintptr_t kLargestLocalEntryOffset = 64;
#else
inline constexpr uint8_t kLocalEntryBits = 0;
inline constexpr uintptr_t kLargestLocalEntryOffset = 0;
#endif

#if defined(__powerpc64__) && _CALL_ELF != 2
inline constexpr bool kFunctionsHaveDescriptors = true;
#else
inline constexpr bool kFunctionsHaveDescriptors = false;
#endif

inline uintptr_t entry_of(const void* function) {
  return kFunctionsHaveDescriptors ? *static_cast<const uintptr_t*>(function)
                                   : reinterpret_cast<uintptr_t>(function);
}

// What to store in a call slot's first word so that it leads to `function`, whatever its other words hold.
// 0 if there is no way. Calls must not overlap.
uintptr_t call_slot_target(const void* function) noexcept;

}  // namespace nmtx::platform
