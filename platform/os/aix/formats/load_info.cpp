#include "platform/os/aix/formats/load_info.h"

namespace nmtx::aix {

std::vector<LoadInfo> parse_load_info(powerpc::Bytes records) {
  using namespace ld_info_layout;
  std::vector<LoadInfo> modules;
  for (;;) {
    powerpc::Reader reader(records);
    const uint32_t next = reader.seek(kNext).u32();
    LoadInfo module{.text = {reader.seek(kTextStart).u64(), reader.seek(kTextSize).u64()},
                    .data = {reader.seek(kDataStart).u64(), reader.seek(kDataSize).u64()},
                    .file = reader.seek(kFileName).c_string(),
                    .member = reader.c_string()};
    if (!reader.ok()) return modules;
    modules.push_back(std::move(module));
    if (next < reader.offset()) return modules;  // 0 ends the chain
    records = records.from(next);
  }
}

std::string path_with_member(const std::string& file, const std::string& member) {
  return member.empty() ? file : file + "(" + member + ")";
}

}  // namespace nmtx::aix
