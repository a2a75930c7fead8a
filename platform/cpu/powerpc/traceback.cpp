#include "platform/cpu/powerpc/traceback.h"

namespace nmtx::powerpc {
namespace {

constexpr uint8_t kLastLanguage = 14;
constexpr uint8_t kExtensionHasExceptionInfo = 0x08;

// Zeros amid code can pass for a table without a code size, so a scan goes on beyond one. This many mean that
// the module's compiler writes only that kind.
constexpr int kMaxShortTables = 16;

void read_fixed_part(Reader& reader, TracebackTable& table) {
  table.language = reader.u8();
  for (int i = 0; i < 4; ++i) table.flags = table.flags << 8 | reader.u8();
  table.fixed_parameters = reader.u8();
  const uint8_t last = reader.u8();
  table.float_parameters = last >> 1;
  table.parameters_on_stack = (last & 1) != 0;
}

Bytes take(Reader& reader, Bytes text, uint64_t size) {
  const Bytes taken = text.slice(reader.offset(), size);
  reader.skip(size);
  return taken;
}

VectorInfo read_vector_info(Reader& reader) {
  const uint8_t first = reader.u8();
  const uint8_t second = reader.u8();
  const VectorInfo info{.registers_saved = static_cast<uint8_t>(first >> 2),
                        .saved_on_stack = (first & 2) != 0,
                        .has_varargs = (first & 1) != 0,
                        .parameters = static_cast<uint8_t>(second >> 1),
                        .uses_vmx = (second & 1) != 0,
                        .parameter_types = reader.u32()};
  reader.skip(2);
  return info;
}

void read_optional_fields(Reader& reader, Bytes text, Abi abi, TracebackTable& table) {
  if (table.fixed_parameters + table.float_parameters > 0) table.parameter_types = reader.u32();
  if (table.has(TracebackFlag::HasCodeSize)) table.code_size = reader.u32();
  if (table.has(TracebackFlag::InterruptHandler)) table.handler_mask = reader.u32();
  if (table.has(TracebackFlag::HasControlledStorage)) {
    table.controlled_storage = take(reader, text, uint64_t{reader.u32()} * 4);
  }
  if (table.has(TracebackFlag::HasName)) table.name = take(reader, text, reader.u16());
  if (table.has(TracebackFlag::UsesAlloca)) table.alloca_register = reader.u8();
  if (table.has(TracebackFlag::HasVectorInfo)) table.vector_info = read_vector_info(reader);
  if (table.has(TracebackFlag::HasExtension)) table.extension_flags = reader.u8();
  if ((table.extension_flags.value_or(0) & kExtensionHasExceptionInfo) != 0) {
    table.exception_info = reader.skip(-reader.offset() % 4).number(abi.pointer_size);
  }
}

bool is_text(Bytes name) {
  Reader reader(name);
  for (uint64_t i = 0; i < name.size(); ++i) {
    if (reader.u8() < ' ') return false;
  }
  return true;
}

}  // namespace

std::optional<TracebackTable> decode_traceback_table(Bytes text, uint64_t offset, Abi abi) noexcept {
  Reader reader(text, abi.order);
  const uint32_t marker = reader.seek(offset).u32();
  const uint8_t version = reader.u8();
  if (offset % kInstructionSize != 0 || marker != 0 || version != 0) return std::nullopt;

  TracebackTable table;
  read_fixed_part(reader, table);
  if (table.language > kLastLanguage) return std::nullopt;
  read_optional_fields(reader, text, abi, table);

  const uint32_t code_size = table.code_size.value_or(0);
  if (!reader.ok() || code_size > offset || code_size % kInstructionSize != 0 || !is_text(table.name)) {
    return std::nullopt;
  }
  return table;
}

std::optional<Function> find_function(Bytes text, uint64_t pc, Abi abi) noexcept {
  Reader reader(text);
  reader.seek(pc - pc % kInstructionSize);
  int short_tables = 0;
  bool after_zero = false;
  while (short_tables < kMaxShortTables) {
    const uint64_t offset = reader.offset();
    const bool is_zero = reader.u32() == 0;
    if (!reader.ok()) break;
    const auto table = is_zero ? decode_traceback_table(text, offset, abi) : std::nullopt;
    if (table && table->code_size) {
      const uint64_t entry = offset - *table->code_size;
      if (entry > pc) break;
      return Function{.name = table->name, .entry = entry, .displacement = pc - entry};
    }
    if (table && !after_zero) ++short_tables;
    after_zero = is_zero;
  }
  return std::nullopt;
}

}  // namespace nmtx::powerpc
