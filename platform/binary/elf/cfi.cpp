#include "platform/binary/elf/cfi.h"

#include <array>
#include <optional>

#include "cpu_elf.h"
#include "platform/binary/elf/dwarf_reader.h"

namespace nmtx::platform {
namespace {

using Bytes = std::span<const uint8_t>;

// DW_CFA_*. The first three carry an operand in their low six bits.
enum Instruction : uint8_t {
  kAdvance = 0x40,
  kOffset = 0x80,
  kRestore = 0xc0,
  kNop = 0x00,
  kAdvance1 = 0x02,
  kAdvance2 = 0x03,
  kAdvance4 = 0x04,
  kOffsetExtended = 0x05,
  kRestoreExtended = 0x06,
  kUndefined = 0x07,
  kSameValue = 0x08,
  kRegister = 0x09,
  kRememberState = 0x0a,
  kRestoreState = 0x0b,
  kDefineCfa = 0x0c,
  kDefineCfaRegister = 0x0d,
  kDefineCfaOffset = 0x0e,
  kDefineCfaExpression = 0x0f,
  kExpression = 0x10,
  kOffsetExtendedSigned = 0x11,
  kValueExpression = 0x16,
  kToggleReturnAddressSigning = 0x2d,  // aarch64's walker strips every signature
  kArgumentsSize = 0x2e,
};

// What a function's record shares with others: DWARF's CIE.
struct Common {
  uint64_t code_scale = 0;
  int64_t data_scale = 0;
  uint64_t return_register = 0;
  uint8_t pointer_encoding = 0;
  bool has_extra_data = false;
};

struct Saved {
  enum class Place : uint8_t { Unchanged, Undefined, OnStack, AtFramePointer, Elsewhere };
  Place place = Place::Unchanged;
  int64_t offset = 0;
};

struct Row {
  std::optional<uint64_t> cfa_register;
  uint64_t cfa_offset = 0;
  std::optional<int64_t> cfa_saved_at;  // from the frame pointer; it counts if there is no register
  Saved return_address;
  Saved frame_pointer;
};

// Passes over a DWARF expression. Gives N if it is just "the frame pointer plus N", or the word there.
std::optional<int64_t> read_frame_pointer_offset(DwarfReader& code, bool dereferenced) {
  constexpr uint8_t kRegisterPlusOffset = 0x70;  // DW_OP_breg0
  constexpr uint8_t kDereference = 0x06;
  const uint64_t length = code.uleb();
  DwarfReader expression = code;
  expression.limit(length);
  code.skip(length);
  if (expression.fixed<uint8_t>() != kRegisterPlusOffset + cpu::kFramePointerRegister) return std::nullopt;
  const int64_t offset = expression.sleb();
  if (dereferenced && expression.fixed<uint8_t>() != kDereference) return std::nullopt;
  return expression.done() && !expression.failed() ? std::optional(offset) : std::nullopt;
}

// Runs the instructions that describe a function, as far as one pc, following only the registers of a walk.
class RowBuilder {
 public:
  RowBuilder(const Common& common, uint64_t bytes_to_pc) : common_(common), bytes_to_pc_(bytes_to_pc) {}

  std::optional<Row> build(DwarfReader shared, DwarfReader own) {
    while (!shared.done()) apply(shared);
    initial_ = row_;
    while (!own.done() && !past_pc_) apply(own);
    if (shared.failed() || own.failed()) return std::nullopt;
    return row_;
  }

 private:
  void advance(uint64_t units) {
    const uint64_t bytes = units * common_.code_scale;
    past_pc_ = bytes > bytes_to_pc_;
    bytes_to_pc_ -= bytes;
  }

  void set(uint64_t reg, Saved saved) {
    if (reg == common_.return_register) row_.return_address = saved;
    if (reg == cpu::kFramePointerRegister) row_.frame_pointer = saved;
  }

  void set_on_stack(uint64_t reg, uint64_t units) {
    set(reg, {Saved::Place::OnStack, static_cast<int64_t>(units * common_.data_scale)});
  }

  void restore(uint64_t reg) {
    set(reg, reg == common_.return_register ? initial_.return_address : initial_.frame_pointer);
  }

  void apply(DwarfReader& code) {
    const auto byte = code.fixed<uint8_t>();
    const uint8_t operand = byte & 0x3f;
    switch (byte >= kAdvance ? byte & 0xc0 : byte) {
      case kNop:
      case kToggleReturnAddressSigning:
        return;
      case kAdvance:
        return advance(operand);
      case kAdvance1:
        return advance(code.fixed<uint8_t>());
      case kAdvance2:
        return advance(code.fixed<uint16_t>());
      case kAdvance4:
        return advance(code.fixed<uint32_t>());
      case kOffset:
        return set_on_stack(operand, code.uleb());
      case kOffsetExtended:
      case kOffsetExtendedSigned: {
        const uint64_t reg = code.uleb();
        return set_on_stack(reg, byte == kOffsetExtended ? code.uleb() : code.sleb());
      }
      case kRestore:
        return restore(operand);
      case kRestoreExtended:
        return restore(code.uleb());
      case kUndefined:
        return set(code.uleb(), {Saved::Place::Undefined});
      case kSameValue:
        return set(code.uleb(), {Saved::Place::Unchanged});
      case kRegister:
        set(code.uleb(), {Saved::Place::Elsewhere});
        return void(code.uleb());
      case kExpression: {
        const uint64_t reg = code.uleb();
        const bool is_at_frame_pointer = read_frame_pointer_offset(code, false) == 0;
        return set(reg, {is_at_frame_pointer ? Saved::Place::AtFramePointer : Saved::Place::Elsewhere});
      }
      case kValueExpression:
        set(code.uleb(), {Saved::Place::Elsewhere});
        return code.skip(code.uleb());
      case kRememberState:
        return depth_ < remembered_.size() ? void(remembered_[depth_++] = row_) : code.fail();
      case kRestoreState:
        return depth_ > 0 ? void(row_ = remembered_[--depth_]) : code.fail();
      case kDefineCfa:
        row_.cfa_register = code.uleb();
        return void(row_.cfa_offset = code.uleb());
      case kDefineCfaRegister:
        return void(row_.cfa_register = code.uleb());
      case kDefineCfaOffset:
        return void(row_.cfa_offset = code.uleb());
      case kDefineCfaExpression:
        row_.cfa_register.reset();
        return void(row_.cfa_saved_at = read_frame_pointer_offset(code, true));
      case kArgumentsSize:
        return void(code.uleb());
      default:
        return code.fail();
    }
  }

  const Common& common_;
  uint64_t bytes_to_pc_;
  bool past_pc_ = false;
  Row row_;
  Row initial_;
  std::array<Row, 4> remembered_;
  size_t depth_ = 0;
};

DwarfReader open_record(Bytes segment, uintptr_t address) {
  DwarfReader record(segment, address);
  record.limit(record.fixed<uint32_t>());
  return record;
}

// Leaves `record` at its instructions. A signal frame's record fails it, like any other that is not plain.
Common read_common(DwarfReader& record) {
  const bool is_common = record.fixed<uint32_t>() == 0;
  const auto version = record.fixed<uint8_t>();
  if (!is_common || (version != 1 && version != 3)) record.fail();
  DwarfReader letters = record;
  while (record.fixed<char>() != '\0') continue;
  Common common;
  common.code_scale = record.uleb();
  common.data_scale = record.sleb();
  common.return_register = version == 1 ? record.fixed<uint8_t>() : record.uleb();
  for (char letter = letters.fixed<char>(); letter != '\0'; letter = letters.fixed<char>()) {
    if (letter == 'z') {
      common.has_extra_data = true;
      record.uleb();
    } else if (letter == 'R') {
      common.pointer_encoding = record.fixed<uint8_t>();
    } else if (letter == 'P') {
      record.number(record.fixed<uint8_t>());
    } else if (letter == 'L') {
      record.skip(1);
    } else {
      record.fail();
    }
  }
  return common;
}

// The record of the last function that starts at or before `pc`; 0 if none does, nothing if the index is odd.
std::optional<uintptr_t> search_index(Bytes segment, uintptr_t index, uintptr_t pc) {
  constexpr uint8_t kSigned4FromIndex = 0x3b;
  struct Entry {
    int32_t function;
    int32_t record;
  };
  DwarfReader header(segment, index);
  const auto [version, frames_encoding, count_encoding, entry_encoding] =
      header.fixed<std::array<uint8_t, 4>>();
  header.number(frames_encoding);
  const uint64_t count = header.number(count_encoding);
  if (header.failed() || version != 1 || entry_encoding != kSigned4FromIndex) return std::nullopt;

  uintptr_t record = 0;
  for (uint64_t low = 0, high = count; low < high;) {
    const uint64_t middle = low + (high - low) / 2;
    const auto entry = DwarfReader(segment, header.position() + middle * sizeof(Entry)).fixed<Entry>();
    if (index + entry.function <= pc) {
      record = index + entry.record;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return record;
}

std::optional<uint16_t> bytes_below(Saved saved) {
  if (saved.place != Saved::Place::OnStack || saved.offset > -8 || saved.offset < -0xffff)
    return std::nullopt;
  return -saved.offset;
}

FrameRule to_realigned_rule(const Row& row) {
  const std::optional<uint16_t> cfa = bytes_below({Saved::Place::OnStack, row.cfa_saved_at.value_or(0)});
  const std::optional<uint16_t> return_address = bytes_below(row.return_address);
  if (!cfa || !return_address || row.frame_pointer.place != Saved::Place::AtFramePointer) return kUnknownRule;
  FrameRule rule{FrameRule::Base::Realigned, 0, *return_address, 0};
  rule.cfa_offset = *cfa;
  return rule;
}

FrameRule to_rule(const Row& row) {
  constexpr uint64_t kMaxCfaOffset = (1U << 29) - 1;
  if (row.return_address.place == Saved::Place::Undefined) return kNoCaller;
  if (!row.cfa_register) return to_realigned_rule(row);
  const bool from_frame_pointer = row.cfa_register == cpu::kFramePointerRegister;
  if (!from_frame_pointer && row.cfa_register != cpu::kStackPointerRegister) return kUnknownRule;
  const std::optional<uint16_t> return_address = bytes_below(row.return_address);
  const std::optional<uint16_t> frame_pointer =
      row.frame_pointer.place == Saved::Place::Unchanged ? uint16_t{0} : bytes_below(row.frame_pointer);
  if (!return_address || !frame_pointer || row.cfa_offset > kMaxCfaOffset) return kUnknownRule;
  FrameRule rule{FrameRule::Base::StackPointer, 0, *return_address, *frame_pointer};
  if (from_frame_pointer) rule.base = FrameRule::Base::FramePointer;
  rule.cfa_offset = row.cfa_offset;
  return rule;
}

}  // namespace

FrameRule find_frame_rule(Bytes segment, const uint8_t* index, uintptr_t pc) noexcept {
  const std::optional<uintptr_t> address = search_index(segment, reinterpret_cast<uintptr_t>(index), pc);
  if (!address) return kUnknownRule;
  if (*address == 0) return kNoCaller;

  DwarfReader own = open_record(segment, *address);
  const uintptr_t link = own.position();
  DwarfReader shared = open_record(segment, link - own.fixed<uint32_t>());
  const Common common = read_common(shared);
  const uintptr_t start = own.pointer(common.pointer_encoding);
  const uint64_t length = own.number(common.pointer_encoding);
  if (common.has_extra_data) own.skip(own.uleb());
  if (own.failed() || shared.failed()) return kUnknownRule;
  if (pc - start >= length) return kNoCaller;

  const std::optional<Row> row = RowBuilder(common, pc - start).build(shared, own);
  return row ? to_rule(*row) : kUnknownRule;
}

}  // namespace nmtx::platform
