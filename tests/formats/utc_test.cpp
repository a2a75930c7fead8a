#include "src/formats/utc.h"

#include <gtest/gtest.h>

namespace nmtx::formats {
namespace {

constexpr int64_t kSomeSecondMs = 1'798'582'895'000;  // date -ud 2026-12-29T22:21:35Z +%s

TEST(Times, AreReadAsLogsWriteThem) {
  for (const char* text :
       {"2026-12-29T22:21:35.988Z", "2026-12-29t22:21:35,988z", "2026-12-29 22:21:35.988765432 UTC",
        "2026-12-29T23:21:35.988+01:00", "2026-12-29T23:21:35.988+0100", "2026-12-29 23:21:35.988+01",
        "2026-12-30T04:06:35.988+05:45", "2026-12-29T18:51:35.988-0330",
        " [2026-12-29T23:21:35.988+0100]\r\n", "[2026-12-29T23:21:35.988+0100][12.345s][info][gc]",
        "2026-12-29T23:21:35.988+0100:", "2026-12-29T23:21:35.988+01:00[Europe/Paris]",
        "2026/12/29 23:21:35.988 +0100 CET", "2026-12-29 23:21:35.988 GMT+01:00",
        "\"2026-12-29T22:21:35.988Z\",", "20261229T222135.988Z"}) {
    EXPECT_EQ(parse_utc_ms(text), kSomeSecondMs + 988) << text;
  }
  EXPECT_EQ(parse_utc_ms("2026-12-29T22:21:35.5Z"), kSomeSecondMs + 500);
  EXPECT_EQ(parse_utc_ms("2026-12-29T23:21+01:00"), kSomeSecondMs - 35'000);
}

TEST(Times, SayWhatWasLeftOut) {
  const WrittenTime local = parse_time("[2026-12-29T22:21:35,988][INFO ]").value_or(WrittenTime{});
  EXPECT_EQ(std::tuple(local.unix_ms, local.has_fraction, local.has_zone),
            std::tuple(kSomeSecondMs + 988, true, false));
  const WrittenTime whole = parse_time("2026-12-29T22:21:35Z").value_or(WrittenTime{});
  EXPECT_EQ(std::tuple(whole.unix_ms, whole.has_fraction, whole.has_zone),
            std::tuple(kSomeSecondMs, false, true));
}

TEST(Times, WhatIsNoTimeIsRefused) {
  for (const char* text :
       {"", "10m", "20261229", "2026-12-29", "2026-12-29T22Z", "2026-13-01T00:00Z", "2026-12-29T22:60Z",
        "2026-12-29T22:21:61Z", "2026-12-29T22:21:35+", "2026-12-29T22:21:35+25:00",
        "2026-12-29T22:21:35+01:60", "2026-12-29 22:21:35 CET", "2026-12-29 10:21:35 PM",
        "2026-12-29T22:21:355Z", "29-12-2026 22:21Z"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

}  // namespace
}  // namespace nmtx::formats
