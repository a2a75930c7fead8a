// The services that rest on /proc and /tmp, on fixture files.
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "platform/base/pages.h"
#include "platform/call_trace.h"
#include "platform/control_socket.h"
#include "platform/foreign_process.h"
#include "platform/loaded_library.h"
#include "platform/memory_map.h"
#include "platform/process.h"
#include "tests/platform/aix/records.h"
#include "tests/ports/aix_process/stand_in.h"

namespace nmtx::testing {
namespace {

using namespace std::string_literals;
using platform::Backing;
using Services = AixTest;

TEST_F(Services, TheMapRisesByWholePagesWithSizesUnknown) {
  const uint64_t page = base::page_size();
  constexpr uint64_t kData = 0x0900'1000'A000'0000;
  write_proc_file(getpid(), "map",
                  map_file({{0x0FFF'FFFF'FFFE'0000, 0x20000, 0x26},
                            {kData + page + 0x200, page, 0x6, "", "/lib/b.so"},
                            {kData + 0x100, page, 0x0200'0006, "", "/lib/libc.a", "shr_64.o"},
                            {0x0A00'0000'0000'0000, 0x10000, 0x6},
                            {0x0700'0000'0000'0000, 0x1000'0000, 0xE},
                            {0x1'1000'0000, 0x10000, 0x16, "a.out"},
                            {0, 0x1000'0000, 0x4000'0005}})
                      .data);
  using Row = std::tuple<uint64_t, uint64_t, Backing, std::string>;
  std::vector<Row> rows;
  EXPECT_EQ("", platform::for_each_mapping([&](const platform::Mapping& mapping) {
              EXPECT_FALSE(mapping.resident_bytes);
              rows.emplace_back(mapping.start, mapping.end - mapping.start, mapping.backing, mapping.name);
              return true;
            }));
  EXPECT_EQ(rows, (std::vector<Row>{{0, 0x1000'0000, Backing::Kernel, ""},
                                    {0x1'1000'0000, 0x10000, Backing::Break, "a.out"},
                                    {0x0700'0000'0000'0000, 0x1000'0000, Backing::File, "[shared memory]"},
                                    {kData, 2 * page, Backing::File, "/lib/libc.a(shr_64.o)"},
                                    {kData + 2 * page, page, Backing::File, "/lib/b.so"},
                                    {0x0A00'0000'0000'0000, 0x10000, Backing::Anonymous, ""},
                                    {0x0FFF'FFFF'FFFE'0000, 0x20000, Backing::InitialStack, ""}}));
}

TEST_F(Services, WhatCannotBeReadIsUnknown) {
  EXPECT_TRUE(
      platform::for_each_mapping([](auto&) { return true; }).ends_with("/map: No such file or directory"));
  EXPECT_FALSE(platform::process_resident_bytes());
  EXPECT_FALSE(platform::libc_malloc_totals());
  EXPECT_FALSE(platform::mapping_limit());
  EXPECT_EQ(platform::trim_libc_malloc(), "");

  write_proc_file(getpid(), "psinfo", psinfo_file(1, 0, 2048, 0, 'R').data);
  stand_in().malloc_totals = {.in_use_bytes = 5, .free_bytes = 7};
  EXPECT_EQ(platform::process_resident_bytes(), 2 << 20);
  EXPECT_EQ(platform::libc_malloc_totals().value_or(platform::AllocatorTotals()).free_bytes, 7);
}

TEST_F(Services, TheProbeAsksMincoreAndAdmitsARefusal) {
  const size_t page = base::page_size();
  auto* pages =
      static_cast<char*>(mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  pages[page] = 1;
  std::array<uint8_t, 2> resident{};
  const platform::PageProbe probe;
  EXPECT_FALSE(probe.exact());
  EXPECT_TRUE(probe.read({}, reinterpret_cast<uintptr_t>(pages), resident));
  EXPECT_EQ(resident, (std::array<uint8_t, 2>{0, 1}));
  munmap(pages, 2 * page);
  EXPECT_FALSE(probe.read({}, reinterpret_cast<uintptr_t>(pages), resident));
}

TEST_F(Services, AnotherProcessIsDescribed) {
  const int64_t pid = getpid() + 1;
  write_proc_file(pid, "psinfo", psinfo_file(30, 205, 1, 0, 'T').data);
  write_proc_file(
      pid, "map",
      map_file({{0x1000, 1, 5, "jfs2.1", "/opt/jdk/lib/server/libjvm.so"}, {0x2000, 1, 6, "a.out"}}).data);
  write_proc_file(pid, "sigact", Record().pad_to(128).u64(0x1000).pad_to(640).data);
  stand_in().arguments[pid] = "java\0-jar\0app.jar\0\0"s;
  stand_in().environments[pid] = "LANG=C\0\0"s;

  EXPECT_EQ(platform::process_ids(), (std::vector<int64_t>{getpid(), pid}));
  const auto info = platform::process_info(pid).value_or(platform::ProcessInfo());
  EXPECT_EQ(info.user, 205U);
  EXPECT_EQ(info.threads, 30);
  EXPECT_EQ(info.state, platform::ProcessState::Stopped);
  EXPECT_EQ(info.arguments, (std::vector<std::string>{"java", "-jar", "app.jar"}));
  EXPECT_TRUE(platform::process_runs_jvm(pid));

  const platform::ProcessInternals internals = platform::inspect_process(pid);
  EXPECT_EQ(internals.mapped_files, std::set<std::string>{"/opt/jdk/lib/server/libjvm.so"});
  EXPECT_EQ(internals.environment, std::vector<std::string>{"LANG=C"});
  EXPECT_TRUE(internals.catches_quit);

  EXPECT_FALSE(platform::process_info(pid + 1));
  EXPECT_THROW(platform::inspect_process(pid + 1), std::system_error);
}

int error_of_connecting() {
  try {
    platform::connect_to_control(getpid());
    return 0;
  } catch (const std::system_error& error) {
    return error.code().value();
  }
}

TEST_F(Services, TheControlSocketIsPrivateAndBelongsToItsProcess) {
  const auto describe_self = [](uid_t user, uint64_t started) {
    write_proc_file(getpid(), "psinfo", psinfo_file(1, user, 1, started, 'R').data);
  };
  describe_self(geteuid(), 0);
  EXPECT_EQ(error_of_connecting(), ECONNREFUSED);

  const platform::Descriptor listener = platform::listen_for_control();
  struct stat file {};
  ASSERT_EQ(stat((stand_in().root + "/tmp/.nmtx_pid" + std::to_string(getpid())).c_str(), &file), 0);
  EXPECT_EQ(file.st_mode & 0777, 0600U);
  const platform::Descriptor client = platform::connect_to_control(getpid());
  EXPECT_EQ(platform::peer_user(platform::accept_control(listener.get()).get()), geteuid());

  describe_self(geteuid() + 1, 0);
  EXPECT_EQ(error_of_connecting(), EADDRINUSE) << "the file is another user's";
  describe_self(geteuid(), time(nullptr) + 100);
  EXPECT_EQ(error_of_connecting(), ECONNREFUSED) << "the file is older than the process";
  describe_self(geteuid(), 0);
  platform::remove_control_address();
  EXPECT_FALSE(platform::has_control_socket(getpid()));
}

TEST_F(Services, ALibrarysSymbolIsFoundOnlyWhileItIsLoaded) {
  EXPECT_EQ(platform::loaded_library_symbol("libshop.so", "take"), nullptr);
  {
    const LoadedModule shop(fixture("libshop.so"));
    EXPECT_EQ(platform::loaded_library_symbol("libshop.so", "take"), shop.symbol("take"));
    EXPECT_EQ(platform::loaded_library_symbol("shop.so", "take"), nullptr);
  }
  EXPECT_EQ(platform::loaded_library_symbol("libshop.so", "take"), nullptr);
}

TEST(CallTrace, IsTakenOnlyWhereItIsKnownToBeSafe) {
  EXPECT_TRUE(platform::call_trace_is_safe("OpenJDK 64-Bit Server VM", "21.0.4+7-LTS"));
  EXPECT_FALSE(platform::call_trace_is_safe("OpenJDK 64-Bit Server VM", "17.0.2+8"));
  EXPECT_FALSE(platform::call_trace_is_safe("OpenJDK 64-Bit Server VM", "25.412-b08"));
  EXPECT_FALSE(platform::call_trace_is_safe("Eclipse OpenJ9 VM", "openj9-0.46.0"));
}

}  // namespace
}  // namespace nmtx::testing
