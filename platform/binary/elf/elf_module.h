// What Linux keeps for each Module.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "platform/binary/elf/elf_symbols.h"
#include "platform/modules.h"

namespace nmtx::platform {

struct ElfModule : Module {
  std::string_view loader_name;
  const uint8_t* unwind_index = nullptr;
  std::span<const uint8_t> unwind_segment;
  std::unique_ptr<ElfSymbols> symbols;
};

void forget_frame_rules() noexcept;

// Counts the loader's loads and unloads. It takes the loader's lock.
uint64_t loader_changes() noexcept;

// For a host's thread, which may hold a lock that a fork's handler waits for. Before glibc 2.35 it waits all
// the same, since module_of_running_code cannot then find a new module by itself.
void refresh_modules_unless_forking() noexcept;

}  // namespace nmtx::platform
