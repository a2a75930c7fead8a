// This CPU's numbers in ELF and DWARF.
#pragma once

#include <elf.h>

#include <cstdint>

namespace nmtx::platform::cpu {

inline constexpr uint32_t kLazyCallRelocation = R_AARCH64_JUMP_SLOT;
inline constexpr uint32_t kImportRelocation = R_AARCH64_GLOB_DAT;
inline constexpr uint32_t kPointerRelocation = R_AARCH64_ABS64;

inline constexpr uint64_t kFramePointerRegister = 29;
inline constexpr uint64_t kStackPointerRegister = 31;

}  // namespace nmtx::platform::cpu
