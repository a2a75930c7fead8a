#include "src/formats/text.h"

#include <gtest/gtest.h>

#include <cmath>

#include "src/formats/columns.h"
#include "src/formats/json_writer.h"

namespace nmtx::formats {
namespace {

TEST(Text, ScalesRoundToTheNearestUnitInBothDirections) {
  EXPECT_EQ(scaled(1535, Scale::KB), "1KB");
  EXPECT_EQ(scaled(1536, Scale::KB), "2KB");
  EXPECT_EQ(scaled(-1536, Scale::KB), "-2KB");
  EXPECT_EQ(scaled(INT64_MAX, Scale::B), "9223372036854775807");
}

TEST(Text, SizesNeverShowFourDigitsOfAUnitTooSmall) {
  EXPECT_EQ(human_size(1023), "1023 B");
  EXPECT_EQ(human_size((1 << 20) - 1), "1.0 MiB");
  EXPECT_EQ(human_size(214 << 20), "214 MiB");
  EXPECT_EQ(human_size(INT64_MIN), "-8.0 EiB");
  EXPECT_EQ(human_change(1536), "+1.5 KiB");
}

TEST(Text, DurationsHaveAtMostTwoUnits) {
  EXPECT_EQ(human_duration(250), "250 ms");
  EXPECT_EQ(human_duration(60'000), "1 min");
  EXPECT_EQ(human_duration(200'500), "3 min 20 s");
  EXPECT_EQ(human_duration(90'000'000), "1 d 1 h");
}

TEST(Text, CommasSkipTheSign) {
  EXPECT_EQ(with_commas(-100), "-100");
  EXPECT_EQ(with_commas(-1234567), "-1,234,567");
}

TEST(Text, NamesCannotSteerATerminal) {
  EXPECT_EQ(printable("caf\u00e9 \U0001F600"), "caf\u00e9 \U0001F600");
  EXPECT_EQ(printable("a\n\x1b[2J"), R"(a\x0a\x1b[2J)");
  EXPECT_EQ(printable("\xc2\x9b\xff\xe2\x80"), R"(\xc2\x9b\xff\xe2\x80)");
}

TEST(Text, WrappingKeepsLongWordsWhole) {
  EXPECT_EQ(wrap("aa bb cccccccccc d", 2, 8), "  aa bb\n  cccccccccc\n  d\n");
}

TEST(Columns, AlignAllButTheLast) {
  EXPECT_EQ(columns({{"n", "name"}, {"100", "x"}}), "    n  name\n  100  x\n");
}

TEST(JsonWriter, EscapesWhatTheHostNamed) {
  JsonWriter json = begin_report();
  json.field("a\"", std::string_view("\\\n\0\xff", 4)).field("nan", std::nan("")).key("list").begin_array();
  json.value(true).begin_object().end().value(std::optional<int>());
  EXPECT_EQ(json.finish(), R"({"version":1,"a\"":"\\\n\u0000)"
                           "\uFFFD"
                           R"(","nan":null,"list":[true,{},null]})"
                           "\n");
}

TEST(JsonWriter, EscapesWhatCouldSteerATerminalOrReorderText) {
  for (const auto& [raw, escaped] : {std::pair("\x7f", "\\u007f"),
                                     {"\u0085", "\\u0085"},
                                     {"\u009b", "\\u009b"},
                                     {"\u061c", "\\u061c"},
                                     {"\u200e\u200f", "\\u200e\\u200f"},
                                     {"\u2028\u2029", "\\u2028\\u2029"},
                                     {"\u202e\u202c", "\\u202e\\u202c"},
                                     {"\u2066\u2069", "\\u2066\\u2069"}}) {
    const std::string name = fmt::format("é{}😀", raw);
    EXPECT_EQ(JsonWriter().begin_object().field(name, name).finish(),
              fmt::format("{{\"é{0}😀\":\"é{0}😀\"}}\n", escaped));
    EXPECT_EQ(printable(name).find(raw), std::string::npos) << escaped;
  }
}

}  // namespace
}  // namespace nmtx::formats
