// On AIX and ELFv1 a function pointer holds the address of one of these, which lies among the module's data.
#pragma once

#include <cstdint>
#include <optional>

#include "platform/cpu/powerpc/abi.h"
#include "platform/cpu/powerpc/bytes.h"

namespace nmtx::powerpc {

// A third word, for languages with nested functions, follows; linkers may overlap it with the next one.
struct Descriptor {
  uint64_t entry = 0;
  uint64_t toc = 0;
};

// Nothing if the words at `offset` cannot be one. Whether they point into the right module is for the caller
// to check.
inline std::optional<Descriptor> read_descriptor(Bytes data, uint64_t offset, Abi abi) noexcept {
  Reader reader(data.slice(offset, 2 * uint64_t{abi.pointer_size}), abi.order);
  const Descriptor descriptor{.entry = reader.number(abi.pointer_size),
                              .toc = reader.number(abi.pointer_size)};
  if (!reader.ok() || descriptor.entry == 0 || descriptor.entry % kInstructionSize != 0) return std::nullopt;
  return descriptor;
}

}  // namespace nmtx::powerpc
