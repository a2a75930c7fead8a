// The differences between PowerPC's ABIs that show in tables, descriptors and frames.
#pragma once

#include <bit>
#include <cstdint>

namespace nmtx::powerpc {

struct Abi {
  std::endian order = std::endian::big;
  uint8_t pointer_size = 8;
};

inline constexpr Abi kAix64{std::endian::big, 8};  // and Linux's ELFv1
inline constexpr Abi kAix32{std::endian::big, 4};
inline constexpr Abi kLittleEndian64{std::endian::little, 8};

inline constexpr uint64_t kInstructionSize = 4;

}  // namespace nmtx::powerpc
