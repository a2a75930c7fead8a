#include "platform/binary/elf/function_entry.h"

#include <algorithm>
#include <array>

namespace nmtx::platform {

#if defined(__powerpc64__) && _CALL_ELF != 2

// A slot's entry and TOC cannot be changed at once, and other threads are calling through it. So the entry
// alone changes, to a stub that takes both from a descriptor in this table.
extern "C" {
constinit std::array<const void*, 128> nmtx_stub_descriptors{};
[[gnu::visibility("hidden")]] extern const std::array<std::array<uint32_t, 2>, 128> nmtx_stubs;
}

asm(R"(
  .pushsection .text
  .p2align 3
  .globl nmtx_stubs
  .hidden nmtx_stubs
nmtx_stubs:
  .set .Loffset, 0
  .rept 128
  li 11, .Loffset
  b 1f
  .set .Loffset, .Loffset + 8
  .endr
1:
  isync  # the table is read only after the slot was
  mflr 0
  bcl 20, 31, 2f
2:
  mflr 12
  mtlr 0
  addis 12, 12, (nmtx_stub_descriptors - 2b)@ha
  addi 12, 12, (nmtx_stub_descriptors - 2b)@l
  ldx 11, 12, 11
  ld 12, 0(11)
  ld 2, 8(11)
  mtctr 12
  bctr
  .popsection
)");

uintptr_t call_slot_target(const void* function) noexcept {
  auto& table = nmtx_stub_descriptors;
  const auto place =
      std::ranges::find_if(table, [&](const void* held) { return held == function || held == nullptr; });
  if (place == table.end()) return 0;
  *place = function;
  return reinterpret_cast<uintptr_t>(&nmtx_stubs[place - table.begin()]);
}

#else

uintptr_t call_slot_target(const void* function) noexcept { return entry_of(function); }

#endif

}  // namespace nmtx::platform
