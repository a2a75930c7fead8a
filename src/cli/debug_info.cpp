#include "src/cli/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <span>

#include "platform/ascii.h"
#include "platform/descriptor.h"
#include "platform/foreign_process.h"
#include "platform/modules.h"
#include "src/formats/text.h"

namespace nmtx::cli {
namespace {

using formats::SourceLine;

// Finds the entry whose code holds an address.
class AddressIndex {
 public:
  void add(Dwarf_Die& entry) {
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &start, &end)) > 0;) {
      if (start != 0 && start < end) by_start_.try_emplace(start, end, entry);  // 0: dropped by the linker
    }
  }

  std::optional<Dwarf_Die> at(Dwarf_Addr address) const {
    const auto after = by_start_.upper_bound(address);
    if (after == by_start_.begin() || std::prev(after)->second.first <= address) return std::nullopt;
    return std::prev(after)->second.second;
  }

 private:
  std::map<Dwarf_Addr, std::pair<Dwarf_Addr, Dwarf_Die>> by_start_;
};

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

std::string function_name(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* mangled = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  if (mangled == nullptr || mangled[0] != '_') return text_or_empty(dwarf_diename(&function));
  return std::string(platform::demangle(mangled));
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

// The function and the calls inlined in it that hold `address`, outermost first.
std::vector<Dwarf_Die> inlined_chain(Dwarf_Die function, Dwarf_Addr address) {
  std::vector<Dwarf_Die> chain = {function};
  Dwarf_Die entry;
  for (int status = dwarf_child(&function, &entry); status == 0;) {
    if (dwarf_haspc(&entry, address) != 1) {
      status = dwarf_siblingof(&entry, &entry);
      continue;
    }
    if (dwarf_tag(&entry) == DW_TAG_inlined_subroutine) chain.push_back(entry);
    status = dwarf_child(&entry, &entry);
  }
  return chain;
}

class DebugFile {
 public:
  explicit DebugFile(platform::Descriptor opened)
      : file_(std::move(opened)),
        dwarf_(file_ ? dwarf_begin(file_.get(), DWARF_C_READ) : nullptr, dwarf_end) {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die entry;
    while (dwarf_ && dwarf_get_units(dwarf_.get(), unit, &unit, nullptr, nullptr, &entry, nullptr) == 0) {
      units_.add(entry);
    }
  }

  // Empty if the file has no debug information.
  std::string build_id() const {
    const void* bytes = nullptr;
    const ssize_t length = dwarf_ ? dwelf_elf_gnu_build_id(dwarf_getelf(dwarf_.get()), &bytes) : 0;
    std::string hex;
    for (const uint8_t byte : std::span(static_cast<const uint8_t*>(bytes), std::max<ssize_t>(length, 0))) {
      formats::append(hex, "{:02x}", byte);
    }
    return hex;
  }

  std::vector<SourceLine> lines_at(Dwarf_Addr address) {
    std::optional<Dwarf_Die> unit = units_.at(address);
    Dwarf_Line* row = unit ? dwarf_getsrc_die(&*unit, address) : nullptr;
    if (row == nullptr) return {};
    int number = 0;
    dwarf_lineno(row, &number);
    SourceLine place{.file = text_or_empty(dwarf_linesrc(row, nullptr, nullptr)),
                     .line = static_cast<uint32_t>(number)};
    const std::optional<Dwarf_Die> function = functions_of(*unit).at(address);
    if (!function) return {place};

    Dwarf_Files* files = nullptr;
    dwarf_getsrcfiles(&*unit, &files, nullptr);
    std::vector<SourceLine> lines;
    std::vector<Dwarf_Die> chain = inlined_chain(*function, address);
    for (auto call = chain.rbegin(); call != chain.rend(); ++call) {
      place.function = function_name(*call);
      lines.push_back(place);
      place.file = text_or_empty(dwarf_filesrc(files, number_of(*call, DW_AT_call_file), nullptr, nullptr));
      place.line = number_of(*call, DW_AT_call_line);
    }
    return lines;
  }

 private:
  const AddressIndex& functions_of(Dwarf_Die& unit) {
    const auto [index, is_new] = functions_.try_emplace(dwarf_dieoffset(&unit));
    const auto add = [](Dwarf_Die* function, void* into) -> int {
      static_cast<AddressIndex*>(into)->add(*function);
      return DWARF_CB_OK;
    };
    if (is_new) dwarf_getfuncs(&unit, add, &index->second, 0);
    return index->second;
  }

  platform::Descriptor file_;
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_;
  AddressIndex units_;  // libdw's own needs .debug_aranges, which clang leaves out
  std::map<Dwarf_Off, AddressIndex> functions_;
};

std::vector<std::string> places_to_look(const Module& module) {
  std::vector<std::string> paths = {std::string(module.path), fmt::format("{}.debug", module.path)};
  const std::string folders = text_or_empty(std::getenv("NMTX_DEBUG_PATH")) + ":/usr/lib/debug";
  for (const std::string_view folder : ascii::split(folders, ":")) {
    paths.push_back(fmt::format("{}/.build-id/{}/{}.debug", folder, module.build_id.substr(0, 2),
                                module.build_id.substr(2)));
  }
  return paths;
}

std::unique_ptr<DebugFile> find_debug_file(const Module& module, int64_t pid) {
  if (module.build_id.size() <= 2) return nullptr;
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;  // a recording may name a pipe
  for (const std::string& path : places_to_look(module)) {
    auto file = std::make_unique<DebugFile>(platform::Descriptor(open(path.c_str(), kFlags)));
    if (file->build_id() != module.build_id && pid != 0) {
      file = std::make_unique<DebugFile>(platform::open_as_seen_by(pid, path, kFlags));
    }
    if (file->build_id() == module.build_id) return file;
  }
  return nullptr;
}

}  // namespace

formats::DebugLookup debug_lookup(int64_t pid) {
  const auto files = std::make_shared<std::map<std::string_view, std::unique_ptr<DebugFile>>>();
  return [files, pid](const Module& module, uint64_t return_address) {
    const auto [entry, is_new] = files->try_emplace(module.build_id);
    if (is_new) entry->second = find_debug_file(module, pid);
    return entry->second ? entry->second->lines_at(return_address - 1 - module.bias)
                         : std::vector<SourceLine>();
  };
}

}  // namespace nmtx::cli
