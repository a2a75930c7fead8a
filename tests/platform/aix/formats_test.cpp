#include <gtest/gtest.h>

#include "platform/os/aix/formats/load_info.h"
#include "platform/os/aix/formats/procfs.h"
#include "tests/platform/aix/records.h"

namespace nmtx::aix {
namespace {

using testing::Record;

TEST(LoadInfo, ListsModulesWithTheirMembersUpToADamagedRecord) {
  Record records;
  records.text(testing::ld_info_record(0x1'0000'0000, 0x5000, 0x1'1000'0F7D, 0x700, "java", "", false));
  records.text(testing::ld_info_record(0x0900'0000'0000'0C00, 9, 0x0900'1000'A000'0000, 8, "/usr/lib/libc.a",
                                       "shr_64.o", true));
  const std::vector<LoadInfo> modules = parse_load_info(records.bytes());
  ASSERT_EQ(modules.size(), 2U);
  EXPECT_EQ(modules[0], (LoadInfo{{0x1'0000'0000, 0x5000}, {0x1'1000'0F7D, 0x700}, "java", ""}));
  EXPECT_EQ(path_with_member(modules[1].file, modules[1].member), "/usr/lib/libc.a(shr_64.o)");
  EXPECT_TRUE(modules[1].text.holds(0x0900'0000'0000'0C08));
  EXPECT_FALSE(modules[1].text.holds(0x0900'0000'0000'0C09));

  EXPECT_EQ(parse_load_info(records.pad_to(records.data.size() - 12).bytes()).size(), 1U);
}

TEST(ProcMap, NamesRecordsByPathOrElseByObjectAndStopsBeforeTheStrings) {
  Record file = testing::map_file(
      {{0x0900'0000'0000'0C00, 0x4000, 0x0100'000D, "jfs2.10.5.1", "/lib/libc.a", "shr_64.o"},
       {0x0A00'0000'0000'0000, 0x1000, 0x6, "jfs2.10.5.2"},
       {0x1'1000'0000, 0x10000, 0x16}});
  const auto records = parse_map(file.bytes()).value_or(std::vector<MapRecord>());
  ASSERT_EQ(records.size(), 3U);
  EXPECT_EQ(records[0].name, "/lib/libc.a(shr_64.o)");
  EXPECT_EQ(records[0].file_offset, 0x2000U);
  EXPECT_TRUE(records[0].has(MapFlag::Executable) && !records[0].has(MapFlag::Writable));
  EXPECT_EQ(records[1].name, "jfs2.10.5.2");
  EXPECT_TRUE(records[2].has(MapFlag::Break));

  EXPECT_FALSE(parse_map(file.pad_to(400).bytes()));
}

TEST(Psinfo, GivesBytesAndRefusesAShortOrAbsurdFile) {
  Record file = testing::psinfo_file(31, 205, 1500, 1'700'000'000, 'T');
  const ProcessStatus status = parse_psinfo(file.bytes()).value_or(ProcessStatus());
  EXPECT_EQ(status.thread_count, 31U);
  EXPECT_EQ(status.user, 205U);
  EXPECT_EQ(status.group, 77U);
  EXPECT_EQ(status.resident_bytes, 1500 * 1024);
  EXPECT_EQ(status.started_unix_seconds, 1'700'000'000);
  EXPECT_EQ(status.state, 'T');

  EXPECT_FALSE(parse_psinfo(file.pad_to(447).bytes()));
  EXPECT_FALSE(parse_psinfo(testing::psinfo_file(1, 0, UINT64_MAX, 0, 'R').bytes()));
}

TEST(Sigact, TellsAHandlerFromTheDefaultAndFromIgnoring) {
  const Record file = Record().pad_to(64).u64(1).pad_to(128).u64(0x0900'1000'A000'0100).pad_to(192);
  EXPECT_FALSE(has_signal_handler(file.bytes(), 1));
  EXPECT_FALSE(has_signal_handler(file.bytes(), 2));
  EXPECT_TRUE(has_signal_handler(file.bytes(), 3));
  EXPECT_FALSE(has_signal_handler(file.bytes(), 4));
}

}  // namespace
}  // namespace nmtx::aix
