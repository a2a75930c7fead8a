// The traceback table that follows a function's last instruction:
//
//   entry: instructions... | zero word | 8 fixed bytes | the optional fields that those announce
#pragma once

#include <cstdint>
#include <optional>

#include "platform/cpu/powerpc/abi.h"
#include "platform/cpu/powerpc/bytes.h"

namespace nmtx::powerpc {

// Masks of the four flag bytes, read as one big-endian word whatever the ABI.
enum class TracebackFlag : uint32_t {
  GlobalLinkage = 0x80'00'00'00,
  OutOfLinePrologue = 0x40'00'00'00,
  HasCodeSize = 0x20'00'00'00,
  Internal = 0x10'00'00'00,
  HasControlledStorage = 0x08'00'00'00,
  Tocless = 0x04'00'00'00,
  UsesFloatingPoint = 0x02'00'00'00,
  LogsFloatingPoint = 0x01'00'00'00,
  InterruptHandler = 0x00'80'00'00,
  HasName = 0x00'40'00'00,
  UsesAlloca = 0x00'20'00'00,
  SavesCr = 0x00'02'00'00,
  SavesLr = 0x00'01'00'00,
  StoresBackChain = 0x00'00'80'00,
  Fixup = 0x00'00'40'00,
  HasExtension = 0x00'00'00'80,
  HasVectorInfo = 0x00'00'00'40,
};

struct VectorInfo {
  uint8_t registers_saved = 0;
  bool saved_on_stack = false;
  bool has_varargs = false;
  uint8_t parameters = 0;
  bool uses_vmx = false;
  uint32_t parameter_types = 0;
};

struct TracebackTable {
  uint8_t language = 0;
  uint32_t flags = 0;
  uint8_t fixed_parameters = 0;
  uint8_t float_parameters = 0;
  bool parameters_on_stack = false;

  std::optional<uint32_t> parameter_types;
  std::optional<uint32_t> code_size;  // from the entry to the zero word
  std::optional<uint32_t> handler_mask;
  Bytes controlled_storage;  // a word for each anchor
  Bytes name;                // mangled, with no NUL; empty if the compiler left it out
  std::optional<uint8_t> alloca_register;
  std::optional<VectorInfo> vector_info;
  std::optional<uint8_t> extension_flags;
  std::optional<uint64_t> exception_info;

  bool has(TracebackFlag flag) const noexcept { return (flags & static_cast<uint32_t>(flag)) != 0; }
  uint8_t on_condition() const noexcept { return flags >> 18 & 0x7; }
  uint8_t fprs_saved() const noexcept { return flags >> 8 & 0x3F; }
  uint8_t gprs_saved() const noexcept { return flags & 0x3F; }
};

// The table whose zero word is at `offset` in `text`, a module's code. Nothing if that is no table, or if it
// runs past the end.
std::optional<TracebackTable> decode_traceback_table(Bytes text, uint64_t offset, Abi abi) noexcept;

struct Function {
  Bytes name;  // empty if it is nameless
  uint64_t entry = 0;
  uint64_t displacement = 0;
};

// The function that holds `pc`. Both that and the entry are offsets in `text`. Nothing if the function has
// no table, or one too short to tell where it starts, and so whose it is.
std::optional<Function> find_function(Bytes text, uint64_t pc, Abi abi) noexcept;

}  // namespace nmtx::powerpc
