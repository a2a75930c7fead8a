#include "src/cli/html/page_data.h"

#include <gtest/gtest.h>

#include "tests/model/simulation.h"

namespace nmtx::cli::html {
namespace {

TEST(PageData, HasThePastOfAnAccountThatWasRemoved) {
  Simulation run;
  run.snapshot.accounts[0].scope = "ended job";
  run.hold(run.add_site("App.gone"), kMib);
  run.tick();
  const auto before = std::make_shared<Snapshot>(run.snapshot);
  run.snapshot.sites.clear();
  run.snapshot.accounts = {{.id = 2, .owner = "libother.so"}};
  run.tick();

  formats::FrameSources sources(*run.snapshot.stacks, nullptr);
  const std::string data = page_data({std::make_shared<History>(run.history), before, run.snapshot}, sources);
  EXPECT_NE(data.find("ended job"), std::string::npos);
  EXPECT_NE(data.find("\"before\":[1048576]"), std::string::npos);
}

}  // namespace
}  // namespace nmtx::cli::html
