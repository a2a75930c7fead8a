#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "platform/ascii.h"
#include "platform/base/string_pool.h"
#include "src/cli/serve/metrics.h"
#include "src/cli/top/screen.h"
#include "src/commands/recorded_target.h"

namespace nmtx::cli {
namespace {

using Owners = std::vector<std::pair<std::string, int64_t>>;

constexpr int64_t kMib = 1 << 20;

// One moment a second.
std::shared_ptr<commands::Target> process_with(const std::vector<Owners>& moments) {
  History history;
  Snapshot snapshot{.process = {.pid = 7, .command = "java -Dkey=secret App", .started_unix_ms = 1}};
  snapshot.ledger = {.rss_bytes = kMib, .rows = {{Kind::Malloc, "all", "", kMib}}};
  for (const Owners& owners : moments) {
    snapshot.accounts.clear();
    for (const auto& [name, bytes] : owners) {
      snapshot.accounts.push_back({.id = static_cast<uint32_t>(snapshot.accounts.size() + 1),
                                   .owner = base::intern(name),
                                   .usage = {.malloc_bytes = bytes}});
    }
    history.append(snapshot, {});
    snapshot.time_ms += 1000;
  }
  return commands::target_of(history);
}

// By owner.
std::map<std::string, int64_t> malloc_series(serve::Metrics& metrics, const Owners& owners) {
  const std::string text =
      metrics.text(std::vector<serve::Reading>{{{.pid = 7, .name = "App"}, process_with({owners})}});
  std::map<std::string, int64_t> series;
  for (const std::string_view line : ascii::split(text, "\n")) {
    if (!line.starts_with("nmtx_malloc_bytes{")) continue;
    const std::vector<std::string_view> parts = ascii::split(line, "\"");
    EXPECT_TRUE(series.emplace(parts[5], std::stoll(std::string(parts[6].substr(2)))).second) << line;
  }
  return series;
}

TEST(Metrics, LabelsStayBoundedOverTimeAndLoseNoBytes) {
  serve::Metrics metrics;
  std::set<std::string> seen;
  for (int scrape = 0; scrape < 5; scrape++) {
    Owners owners;
    for (int each = 0; each < 100; each++) owners.emplace_back(fmt::format("{}-{}", scrape, each), 10 * kMib);
    int64_t sum = 0;
    for (const auto& [owner, bytes] : malloc_series(metrics, owners)) {
      seen.insert(owner);
      sum += bytes;
    }
    EXPECT_EQ(sum, 1000 * kMib);
  }
  EXPECT_EQ(seen.size(), 2 * serve::kFreelyGivenNames + 1);
}

TEST(Metrics, SmallOwnersDoNotCrowdOutALateLeak) {
  serve::Metrics metrics;
  Owners owners;
  for (int each = 0; each < 500; each++) owners.emplace_back(std::to_string(each), 1000);
  malloc_series(metrics, owners);
  owners.emplace_back("leak", serve::kLargeBytes);
  EXPECT_EQ(malloc_series(metrics, owners)["leak"], serve::kLargeBytes);
}

TEST(Metrics, NamesThatAreCutOrEscapedAlikeShareOneSeries) {
  serve::Metrics metrics;
  const std::string start(119, 'a');
  const std::map<std::string, int64_t> expected = {{start, 3}, {R"(\\x01)", 12}};
  EXPECT_EQ(malloc_series(metrics, {{start + "漢", 1}, {start + "字", 2}, {"\x01", 4}, {R"(\x01)", 8}}),
            expected);
}

TEST(Charset, FitsNamesToWhatTheTerminalHas) {
  const top::Charset utf8("UTF-8");
  const top::Charset latin1("ISO-8859-1");
  EXPECT_EQ(utf8.fit("漢字漢字", 8), "漢字漢字");
  EXPECT_EQ(utf8.fit("漢字漢字", 6), "漢字…");
  EXPECT_EQ(utf8.fit("e\u0301", 1), "e\u0301");
  EXPECT_EQ(utf8.fit("\x1b\xff", 20), R"(\x1b\xff)");
  EXPECT_EQ(latin1.encode(latin1.fit("é漢😀", 20)), "\xe9\\u6f22\\U0001f600");
  EXPECT_EQ(top::Charset("no such set").fit("café au lait", 10), R"(caf\u00e9>)");
}

TEST(Top, RatesAndChangesFollowTheHistory) {
  std::vector<Owners> moments;
  for (int64_t second = 0; second <= 100; second++)
    moments.push_back({{"big", 900 * kMib}, {"leak", second * kMib}});
  const top::Activity activity(*process_with(moments), 1000);
  EXPECT_EQ(activity.entries(top::Table::Owners, top::Order::Size)[0].name, "big");
  const top::Entry leak = activity.entries(top::Table::Owners, top::Order::Rate)[0];
  EXPECT_EQ(leak.bytes_per_second, kMib);
  EXPECT_EQ(leak.change, 100 * kMib);
  EXPECT_EQ(top::sparkline(leak.recent, 7, top::Charset("UTF-8")), "▁▂▃▄▅▆▇");
  EXPECT_EQ(top::sparkline({900 * kMib, 901 * kMib}, 7, top::Charset("ASCII")), "__");
}

TEST(Top, EverySizeOfTerminalHoldsItsFrame) {
  Owners owners = {{"漢字漢字漢字漢字漢字漢字漢字漢字漢字漢字", 1}};
  for (int each = 0; each < 12; each++) owners.emplace_back(std::to_string(each), 1000 * kMib);
  const Owners before = {{owners[0].first, 1023 * kMib}};
  const top::Activity activity(*process_with({before, owners}), 1000);
  const top::Charset charset("UTF-8");
  for (size_t columns = 1; columns < 130; columns++) {
    for (const size_t rows : {1, 2, 5, 6, 7, 8, 9, 10, 30}) {
      top::View view{.owner = owners[0].first, .shows_stacks = rows == 6, .scroll = 99};
      const std::vector<top::Line> lines = lay_out(activity, view, {charset, columns, rows});
      ASSERT_EQ(lines.size(), rows);
      ASSERT_EQ(std::ranges::count(lines, true, &top::Line::highlighted), rows >= 7 ? 1 : 0) << rows;
      for (const top::Line& line : lines) {
        const std::string text = top::plain_text({line});
        ASSERT_LE(top::columns_of(ascii::trim(text)), columns) << text;
        ASSERT_EQ(text.find("secret"), std::string::npos);
      }
    }
  }
}

}  // namespace
}  // namespace nmtx::cli
