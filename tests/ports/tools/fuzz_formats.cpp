// Usage: fuzz_formats CASES MODULE ARCHIVE
// Feeds each decoder random, cut-off and corrupted input, from a block of just that size for ASan to guard.
// Prints, for each, how many inputs it was given and how many it accepted.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <iterator>
#include <random>

#include "platform/binary/xcoff/formats/archive.h"
#include "platform/binary/xcoff/formats/xcoff.h"
#include "platform/cpu/powerpc/back_chain.h"
#include "platform/cpu/powerpc/descriptor.h"
#include "platform/cpu/powerpc/traceback.h"
#include "platform/os/aix/formats/load_info.h"
#include "platform/os/aix/formats/procfs.h"
#include "tests/platform/aix/records.h"

namespace {

using namespace nmtx;
using powerpc::Bytes;
using testing::Record;
using Input = std::span<const std::byte>;

std::mt19937_64 generator(4);

uint64_t below(uint64_t limit) { return generator() % limit; }

void require(bool condition) {
  if (!condition) std::abort();
}

std::string read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::byte> damage(std::string bytes) {
  const uint64_t kind = below(8);
  if (kind == 0) {
    for (char& byte : bytes) byte = below(2) == 0 ? '\0' : static_cast<char>(generator());
  }
  // Counts and offsets break things at their extremes, and most of them stand near the start.
  for (uint64_t edits = kind >= 3 ? 1 + below(6) : 0; edits > 0; --edits) {
    const size_t at = below(below(2) == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 400));
    const size_t width = std::min<size_t>(1 << below(4), bytes.size() - at);
    const char values[] = {'\0', '\x7F', '\x80', '\xFF', '9', static_cast<char>(generator())};
    bytes.replace(at, width, width, values[below(std::size(values))]);
  }
  if (kind >= 1 && kind <= 3) bytes.resize(below(bytes.size() + 1));
  const auto view = std::as_bytes(std::span(bytes));
  return {view.begin(), view.end()};
}

powerpc::Abi any_abi() {
  return std::array{powerpc::kAix64, powerpc::kAix32, powerpc::kLittleEndian64}[below(3)];
}

bool decode_table(Input input) {
  const uint64_t pc = below(4) == 0 ? below(input.size() + 8) : 4;
  const auto function = powerpc::find_function(Bytes(input), pc, any_abi());
  if (!function) return false;
  require(function->entry <= pc && pc < input.size());
  powerpc::Reader name(function->name);
  name.padded_string(function->name.size());
  require(name.ok());
  return true;
}

bool walk_stack(Input input) {
  const powerpc::BackChain chain(input, 0x7000, any_abi());
  powerpc::read_descriptor(Bytes(input), below(input.size() + 8), any_abi());
  size_t frames = 0;
  for (auto frame = chain.caller_of(0x7000); frame; frame = chain.caller_of(frame->sp)) {
    require(++frames <= input.size() / 16 + 1);
  }
  return frames > 0;
}

bool decode_module(Input input) {
  const Bytes file(input);
  const auto headers = aix::read_xcoff_headers(file);
  if (!headers) return false;
  const aix::XcoffSymbols symbols(file, *headers);
  for (const aix::XcoffSection& section : {headers->text, headers->data}) {
    const aix::XcoffSymbol* symbol = symbols.at(section.address + below(0x400), section == headers->text);
    if (symbol != nullptr) symbols.name_of(*symbol, file);
  }
  return aix::read_import_slots(file.slice(headers->loader.file_offset, headers->loader.size)).has_value();
}

bool decode_archive(Input input) {
  const std::vector<Bytes> members = aix::archive_members(Bytes(input), "printhello.o");
  for (const Bytes& member : members) aix::read_xcoff_headers(member);
  return !members.empty();
}

struct Target {
  const char* name;
  int percent;
  std::vector<std::string> seeds;
  std::function<bool(Input)> accepts;
};

std::vector<std::string> table_seeds(const std::string& module, const aix::XcoffSection& text) {
  std::vector<std::string> seeds = {module.substr(text.file_offset, 256)};
  for (const std::endian order : {std::endian::big, std::endian::little}) {
    seeds.push_back(testing::function_with_every_field(order, 8).data);
    seeds.push_back(Record(order).function(3, "_Z1fv").function(2, "").data);
  }
  return seeds;
}

std::vector<Target> targets(const std::string& module, const std::string& archive) {
  const auto headers = aix::read_xcoff_headers(Record().text(module).bytes()).value_or(aix::XcoffHeaders());
  Record stack;
  for (uint64_t frame = 1; frame <= 6; ++frame)
    stack.u64(0x7000 + frame * 32).u64(0).u64(0x100 * frame).u64(0);
  const std::string modules = testing::ld_info_record(1, 2, 3, 4, "java", "", false) +
                              testing::ld_info_record(5, 6, 7, 8, "/lib/libc.a", "shr_64.o", true);
  return {
      {"tables", 65, table_seeds(module, headers.text), decode_table},
      {"stacks", 5, {stack.data}, walk_stack},
      {"ld_info", 8, {modules}, [](Input in) { return !aix::parse_load_info(Bytes(in)).empty(); }},
      {"map",
       8,
       {testing::map_file({{1, 2, 3, "a.out", "/lib/libc.a", "shr_64.o"}, {4, 5, 6}}).data},
       [](Input in) { return aix::parse_map(Bytes(in)).has_value(); }},
      {"psinfo",
       4,
       {testing::psinfo_file(1, 2, 3, 4, 'R').data},
       [](Input in) {
         return aix::has_signal_handler(Bytes(in), 3) + aix::parse_psinfo(Bytes(in)).has_value() > 0;
       }},
      {"loader",
       5,
       {module.substr(headers.loader.file_offset, headers.loader.size)},
       [](Input in) { return aix::read_import_slots(Bytes(in)).has_value(); }},
      {"modules", 3, {module}, decode_module},
      {"archives", 2, {archive}, decode_archive},
  };
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  for (const Target& target : targets(read_file(arguments[2]), read_file(arguments[3]))) {
    const long cases = std::atol(arguments[1]) * target.percent / 100;
    long accepted = 0;
    for (long i = 0; i < cases; ++i)
      accepted += target.accepts(damage(target.seeds[below(target.seeds.size())]));
    std::printf("%s %ld %ld\n", target.name, cases, accepted);
  }
}
