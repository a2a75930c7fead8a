#include "platform/binary/xcoff/formats/xcoff.h"

#include <algorithm>
#include <tuple>

namespace nmtx::aix {
namespace {

using powerpc::Bytes;
using powerpc::Reader;

constexpr uint16_t kMagic = 0x01F7;
constexpr uint64_t kFileHeaderSize = 24;
constexpr uint64_t kTocField = 24;  // of the auxiliary header

constexpr uint64_t kSectionHeaderSize = 72;
constexpr uint16_t kTextSection = 0x20;
constexpr uint16_t kDataSection = 0x40;
constexpr uint16_t kLoaderSection = 0x1000;

constexpr uint64_t kSymbolSize = 18;
enum StorageClass : uint8_t { kExternal = 2, kHidden = 107, kWeak = 111 };
enum CsectType : uint8_t { kDefinition = 1, kLabel = 2, kCommon = 3 };
enum MappingClass : uint8_t {
  kProgram = 0,
  kReadOnly = 1,
  kUnclassified = 4,
  kReadWrite = 5,
  kCallStub = 6,
  kUninitialised = 9,
  kDescriptor = 10,
  kDataInToc = 16
};

constexpr uint64_t kRelocationCountField = 8;
constexpr uint64_t kRelocationOffsetField = 48;
constexpr uint16_t kPositive64BitRelocation = 0x3F00;
constexpr int32_t kFirstLoaderSymbol = 3;  // lower indices stand for the module's own sections

// The entry that follows a symbol and says what it is.
struct Csect {
  uint64_t length = 0;  // for a label, the index of its control section instead
  uint8_t type = 0;
  uint8_t mapping_class = 0;

  bool is_code() const { return mapping_class == kProgram || mapping_class == kCallStub; }

  // Neither a TOC slot, which bears its target's name, nor thread-local, whose address is an offset.
  bool is_data() const {
    return mapping_class == kReadOnly || mapping_class == kUnclassified || mapping_class == kReadWrite ||
           mapping_class == kUninitialised || mapping_class == kDescriptor || mapping_class == kDataInToc;
  }
};

Csect read_csect(Reader& reader) {
  const uint32_t length_low = reader.u32();
  const uint8_t type = reader.skip(6).u8() & 0x7;
  const uint8_t mapping_class = reader.u8();
  return {.length = uint64_t{reader.u32()} << 32 | length_low, .type = type, .mapping_class = mapping_class};
}

}  // namespace

std::optional<XcoffHeaders> read_xcoff_headers(Bytes file) noexcept {
  Reader reader(file);
  if (reader.u16() != kMagic) return std::nullopt;
  XcoffHeaders headers;
  const uint16_t section_count = reader.u16();
  headers.link_time = reader.u32();
  headers.symbol_table_offset = reader.u64();
  const uint16_t auxiliary_size = reader.u16();
  headers.symbol_count = reader.skip(2).u32();
  if (auxiliary_size >= kTocField + 8) headers.toc = reader.skip(kTocField).u64();

  for (uint16_t i = 0; i < section_count && reader.ok(); ++i) {
    reader.seek(kFileHeaderSize + auxiliary_size + i * kSectionHeaderSize).skip(16);
    const XcoffSection section{.address = reader.u64(),
                               .size = reader.u64(),
                               .file_offset = reader.u64(),
                               .number = static_cast<uint16_t>(i + 1)};
    const uint16_t type = reader.skip(26).u16();
    if (type == kTextSection) headers.text = section;
    if (type == kDataSection) headers.data = section;
    if (type == kLoaderSection) headers.loader = section;
  }
  return reader.ok() ? std::optional(headers) : std::nullopt;
}

XcoffSymbols::XcoffSymbols(Bytes file, const XcoffHeaders& headers)
    : strings_offset_(headers.symbol_table_offset + headers.symbol_count * kSymbolSize) {
  Reader reader(file.slice(headers.symbol_table_offset, headers.symbol_count * kSymbolSize));
  uint64_t section_index = 0;
  uint64_t section_end = 0;
  for (uint64_t index = 0, next = 0; next < headers.symbol_count && reader.ok(); index = next) {
    const uint64_t address = reader.seek(index * kSymbolSize).u64();
    const uint32_t name_offset = reader.u32();
    const bool in_text = reader.u16() == headers.text.number;
    const uint8_t storage = reader.skip(2).u8();
    next = index + 1 + reader.u8();
    if ((storage != kExternal && storage != kHidden && storage != kWeak) || next == index + 1) continue;

    const Csect csect = read_csect(reader.seek((next - 1) * kSymbolSize));
    if (csect.type == kDefinition || csect.type == kCommon) {
      section_index = index;
      section_end = address + csect.length;
    } else if (csect.type != kLabel || csect.length != section_index) {
      continue;
    }
    if (reader.ok() && address < section_end && (csect.is_code() || csect.is_data())) {
      symbols_.push_back({address, section_end, name_offset, in_text, csect.type == kLabel});
    }
  }
  // The last at an address is found, and a label is a better name than its section.
  std::ranges::sort(symbols_, {},
                    [](const XcoffSymbol& s) { return std::tuple(s.in_text, s.address, s.is_label); });
}

const XcoffSymbol* XcoffSymbols::at(uint64_t address, bool in_text) const noexcept {
  const auto after =
      std::ranges::upper_bound(symbols_, std::pair(in_text, address), {},
                               [](const XcoffSymbol& s) { return std::pair(s.in_text, s.address); });
  if (after == symbols_.begin()) return nullptr;
  return after[-1].in_text == in_text && address < after[-1].end ? &after[-1] : nullptr;
}

std::string XcoffSymbols::name_of(const XcoffSymbol& symbol, Bytes file) const {
  if (symbol.name_offset == 0) return "";
  const std::string name = Reader(file.from(strings_offset_)).seek(symbol.name_offset).c_string();
  if (!symbol.is_label && (name == ".text" || name == ".data")) return "";
  return symbol.in_text && name.starts_with('.') ? name.substr(1) : name;
}

std::optional<std::vector<uint64_t>> read_import_slots(Bytes loader_section) {
  Reader reader(loader_section);
  uint32_t count = reader.seek(kRelocationCountField).u32();
  reader.seek(reader.seek(kRelocationOffsetField).u64());

  std::vector<uint64_t> slots;
  for (; count > 0 && reader.ok(); --count) {
    const uint64_t address = reader.u64();
    const uint16_t type = reader.u16();
    const auto symbol = static_cast<int32_t>(reader.skip(2).u32());
    if (type == kPositive64BitRelocation && symbol >= kFirstLoaderSymbol) slots.push_back(address);
  }
  return reader.ok() ? std::optional(std::move(slots)) : std::nullopt;
}

}  // namespace nmtx::aix
