// Every PowerPC frame starts with the address of its caller's, and a function saves its return address in
// that caller's frame:
//
//   sp -> | back chain | CR | LR of the function that this one is calling | ...
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "platform/cpu/powerpc/abi.h"

namespace nmtx::powerpc {

// A frame, as it stands during the call that it is making.
struct Frame {
  uint64_t pc = 0;
  uint64_t sp = 0;
};

class BackChain {
 public:
  // `stack` is all that may be read, and `address` is where its first byte lies in the walked process.
  constexpr BackChain(std::span<const std::byte> stack, uint64_t address, Abi abi) noexcept
      : stack_(stack), address_(address), abi_(abi) {}

  // Nothing for the outermost frame, and for a chain that does not lead upwards within the stack.
  std::optional<Frame> caller_of(uint64_t sp) const noexcept {
    const uint64_t caller_sp = word_at(sp);
    if (caller_sp <= sp || caller_sp % kFrameAlignment != 0) return std::nullopt;
    const uint64_t pc = word_at(caller_sp + kReturnAddressSlot * abi_.pointer_size);
    if (pc == 0 || caller_sp - address_ >= stack_.size()) return std::nullopt;
    return Frame{.pc = pc, .sp = caller_sp};
  }

 private:
  static constexpr uint64_t kFrameAlignment = 16;
  static constexpr uint64_t kReturnAddressSlot = 2;  // but 1 on 32-bit Linux, which is not served

  // 0 outside the stack. It reads in place, since this runs in hooks and a live stack cannot go away.
  uint64_t word_at(uint64_t address) const noexcept {
    const uint64_t offset = address - address_;
    if (offset > stack_.size() || stack_.size() - offset < abi_.pointer_size) return 0;
    return abi_.pointer_size == 8 ? load<uint64_t>(offset) : load<uint32_t>(offset);
  }

  template <typename Word>
  uint64_t load(uint64_t offset) const noexcept {
    Word word = 0;
    std::memcpy(&word, stack_.data() + offset, sizeof word);
    return abi_.order == std::endian::native ? word : __builtin_bswap64(word) >> (64 - 8 * sizeof word);
  }

  std::span<const std::byte> stack_;
  uint64_t address_;
  Abi abi_;
};

}  // namespace nmtx::powerpc
