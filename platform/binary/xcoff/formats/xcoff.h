// The parts of a 64-bit XCOFF module that name its addresses and list its imports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "platform/cpu/powerpc/bytes.h"

namespace nmtx::aix {

// Addresses are the linker's: the loader moves the text and the data, each by its own amount.
struct XcoffSection {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t file_offset = 0;
  uint16_t number = 0;  // from 1

  bool operator==(const XcoffSection&) const = default;
};

struct XcoffHeaders {
  uint32_t link_time = 0;
  XcoffSection text;
  XcoffSection data;
  XcoffSection loader;
  std::optional<uint64_t> toc;  // only a linked module has it
  uint64_t symbol_table_offset = 0;
  uint32_t symbol_count = 0;

  bool operator==(const XcoffHeaders&) const = default;
};

std::optional<XcoffHeaders> read_xcoff_headers(powerpc::Bytes file) noexcept;

struct XcoffSymbol {
  uint64_t address = 0;
  uint64_t end = 0;  // of the control section; a later symbol within that cuts this one short
  uint32_t name_offset = 0;
  bool in_text = false;
  bool is_label = false;  // as against a whole control section
};

class XcoffSymbols {
 public:
  // Empty for a stripped file. Names stay in the file until they are asked for.
  XcoffSymbols(powerpc::Bytes file, const XcoffHeaders& headers);

  // The function or the object at `address`, or null. A library's text and data may share linker's addresses.
  const XcoffSymbol* at(uint64_t address, bool in_text) const noexcept;

  // Without the dot that marks code. Empty for a control section that is only a container.
  std::string name_of(const XcoffSymbol& symbol, powerpc::Bytes file) const;

 private:
  std::vector<XcoffSymbol> symbols_;  // by section, then address
  uint64_t strings_offset_;
};

// The addresses of the words that the loader fills with an imported symbol's address: the TOC slots through
// which calls go, and function pointers among the data. Nothing if the section is cut short.
std::optional<std::vector<uint64_t>> read_import_slots(powerpc::Bytes loader_section);

}  // namespace nmtx::aix
