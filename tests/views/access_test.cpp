// What a test on loopback cannot show: a server that listens elsewhere, and a visitor from another machine.
#include "src/cli/serve/access.h"

#include <gtest/gtest.h>

namespace nmtx::cli::serve {
namespace {

// No socket is opened: these addresses are only looked up in the kernel's table.
std::string refusal_for(const Access& access, const char* host, bool wants_metrics) {
  return access.refusal({{"192.0.2.1", 9747}, {"192.0.2.2", 40000}, host}, wants_metrics).value_or("");
}

TEST(Access, AnotherMachineGetsOnlyTheMetrics) {
  const Access access("0.0.0.0", "1234");
  EXPECT_EQ(refusal_for(access, "app.example:9747", true), "");
  EXPECT_NE(refusal_for(access, "192.0.2.1:9747", false).find("allow=everyone"), std::string::npos);
  EXPECT_EQ(refusal_for(Access("0.0.0.0", " Everyone "), "app.example", false), "");
}

TEST(Access, AForeignNameIsRefusedWhoeverAsks) {
  const Access access("app.example", std::nullopt);
  EXPECT_NE(refusal_for(access, "rebound.example:9747", false).find("by that name"), std::string::npos);
  for (const char* own : {"App.Example:9747", "localhost", "[2001:db8::1]:9747"})
    EXPECT_EQ(refusal_for(access, own, false).find("by that name"), std::string::npos) << own;
}

}  // namespace
}  // namespace nmtx::cli::serve
