#include "src/commands/malloc_limit.h"

#include <gtest/gtest.h>

#include "src/commands/flags.h"
#include "src/commands/read_flags.h"
#include "src/commands/values.h"
#include "src/tracker/limits.h"
#include "tests/text_checks.h"

namespace nmtx::commands {
namespace {

using Limits = std::vector<MallocLimit>;
using enum MallocLimit::Mode;

Limits limits_in(const std::string& value) {
  return read_flags({}, "-XX:MallocLimit=" + value).tracking.limits;
}

std::string refusal_of(const std::string& value) {
  try {
    limits_in(value);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(MallocLimit, TakesHotSpotsFormsAndMixesThem) {
  EXPECT_EQ(limits_in("2g"), (Limits{{"", 2ULL << 30, Fatal}}));
  EXPECT_EQ(limits_in("4096:oom"), (Limits{{"", 4096, Oom}}));
  EXPECT_EQ(limits_in("Total:1k:report"), (Limits{{"", 1024, Report}}));
  EXPECT_EQ(limits_in("compiler:1m:oom,7z.so:2k,3k:report"),
            (Limits{{"compiler", 1 << 20, Oom}, {"7z.so", 2048, Fatal}, {"", 3072, Report}}));
  EXPECT_EQ(limits_in("1g,-XX:MallocLimit="), Limits());
}

TEST(MallocLimit, CaseAndStrayBlanksChangeNothing) {
  for (const char* value : {"libz:1536k:oom,1g", " libz : 1.5 MiB : OOM , 1G \r\n", "'libz:1536KB:Oom,1g'",
                            "libz:1536k:oom,1g,-XX:+PrintNMTStatistics", "libz:1536k:oom,1g,"}) {
    EXPECT_EQ(limits_in(value), (Limits{{"libz", 1536 << 10, Oom}, {"", 1 << 30, Fatal}})) << value;
  }
}

TEST(MallocLimit, ARefusalNamesTheCause) {
  std::string too_many = "1g";
  for (size_t i = 0; i < kMaxLimits; i++) too_many += ",1g";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"libz", "expected SIZE[:MODE] or NAME:SIZE[:MODE]"},
      {"libz=1g", "expected SIZE[:MODE]"},
      {":1g", "expected SIZE[:MODE]"},
      {"1g,,2g", "expected SIZE[:MODE]"},
      {"libz:1g:oom:now", "expected SIZE[:MODE]"},
      {"libz:oom", "'oom' for MallocLimit: expected a size"},
      {"libz:-1g", "expected a size"},
      {"1g:reprot", "did you mean report?"},
      {"oom:1g", "the mode comes after the size"},
      {"0", "the size is 0"},
      {"1,5g:oom", "such as 1.5g"},
      {"libz:1,024m", "such as 1.5g"},
      {"/usr/lib/libz.so.1:1g", "without its folder"},
      {std::string(kMaxLimitName + 1, 'x') + ":1g", "longer than"},
      {too_many, "at most 32"},
  };
  for (const auto& [value, part] : cases) EXPECT_HAS(refusal_of(value), part);
}

TEST(MallocLimit, ANameIsACategoryInAnySpellingOrAnOwner) {
  for (const char* name : {"String Deduplication", "stringdeduplication", "StringDedup", "mtStringDedup",
                           "libz", "LIBZ.so", "libz.so.1", "lib*", ""}) {
    EXPECT_TRUE(tracker::limit_covers({name}, "libz.so.1", "String Deduplication")) << name;
  }
  for (const char* name : {"String", "mt", "lib", "libz.so.2", "libzip", "z"})
    EXPECT_FALSE(tracker::limit_covers({name}, "libz.so.1", "String Deduplication")) << name;
}

}  // namespace
}  // namespace nmtx::commands
