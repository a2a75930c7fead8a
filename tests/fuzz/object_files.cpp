// The tables in other people's libraries. Each input is copied to a block of its exact size, so that ASan
// sees a read past either end.
#include <array>
#include <vector>

#include "platform/binary/elf/cfi.h"
#include "platform/binary/elf/elf_symbols.h"
#include "platform/binary/xcoff/formats/archive.h"
#include "platform/binary/xcoff/formats/xcoff.h"
#include "platform/cpu/powerpc/traceback.h"
#include "platform/os/aix/formats/load_info.h"
#include "platform/os/aix/formats/procfs.h"
#include "tests/fuzz/scratch.h"
#include "tests/fuzz/targets.h"

namespace nmtx::fuzz {
namespace {

std::vector<uint8_t> copy_of(std::string_view input) { return {input.begin(), input.end()}; }

powerpc::Bytes bytes_of(const std::vector<uint8_t>& block) {
  return powerpc::Bytes(std::as_bytes(std::span(block)));
}

}  // namespace

// The loader vouches for the segments and the dynamic section, but reads neither sections nor notes.
void elf(std::string_view input) {
  using platform::ElfImage;
  static const Scratch kFolder("elf");
  const std::string path = kFolder.write("library.so", input);
  const std::vector<uint8_t> block = copy_of(input);
  const auto bias = reinterpret_cast<uintptr_t>(block.data());
  const size_t notes = std::min(block.size(), sizeof(ElfW(Ehdr)));
  const std::array<ElfImage::Segment, 2> segments = {{
      {.p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = block.size(), .p_memsz = block.size()},
      {PT_NOTE, PF_R, notes, notes, notes, block.size() - notes, block.size() - notes, 4},
  }};
  const ElfImage image(bias, segments);
  image.build_id();
  platform::ElfSymbols symbols(image, path.c_str());
  for (uintptr_t address = bias; address < bias + 256; address += 32) {
    if (const auto symbol = symbols.find(address))
      require(symbol->start <= address, "a symbol holds its address");
  }
  symbols.release();
}

// .eh_frame_hdr and .eh_frame, for code that lies just before them.
void unwind(std::string_view input) {
  const std::vector<uint8_t> segment = copy_of(input);
  for (uintptr_t before = 1; before < 512; before += 7) {
    platform::find_frame_rule(segment, segment.data(), reinterpret_cast<uintptr_t>(segment.data()) - before);
  }
}

void xcoff(std::string_view input) {
  const std::vector<uint8_t> block = copy_of(input);
  const powerpc::Bytes file = bytes_of(block);
  aix::archive_members(file, "shr_64.o");
  aix::parse_load_info(file);
  aix::parse_map(file);
  aix::parse_psinfo(file);
  aix::read_import_slots(file);
  const std::optional<aix::XcoffHeaders> headers = aix::read_xcoff_headers(file);
  if (!headers) return;
  const aix::XcoffSymbols symbols(file, *headers);
  for (uint64_t offset = 0; offset < 256; offset += 16) {
    for (const bool in_text : {false, true}) {
      const aix::XcoffSymbol* symbol =
          symbols.at((in_text ? headers->text : headers->data).address + offset, in_text);
      if (symbol != nullptr) symbols.name_of(*symbol, file);
    }
  }
}

void traceback(std::string_view input) {
  const std::vector<uint8_t> text = copy_of(input);
  for (const powerpc::Abi abi : {powerpc::kAix64, powerpc::kAix32, powerpc::kLittleEndian64}) {
    for (uint64_t pc = 0; pc <= std::min<size_t>(text.size(), 128); pc += powerpc::kInstructionSize) {
      const std::optional<powerpc::Function> function = powerpc::find_function(bytes_of(text), pc, abi);
      require(!function || function->entry + function->displacement == pc, "a function holds its pc");
    }
  }
}

}  // namespace nmtx::fuzz
