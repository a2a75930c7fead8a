#include "src/service/worker.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <stdexcept>
#include <thread>
#include "src/tracker/process_tracker.h"

namespace nmtx::service {
namespace {

using namespace std::chrono_literals;

constexpr auto kLong = 240s;

TEST(Worker, AJobThatThrowsIsReportedAndRunsAgain) {
  Worker worker;
  worker.start("test", "a test job", [] { throw std::length_error("no room"); });
  EXPECT_TRUE(worker.run(kLong));
  EXPECT_TRUE(worker.run(kLong));
  EXPECT_EQ(
      std::ranges::count(tracker::process_tracker().health().degradations(), "no room", &Degradation::reason),
      1);
  worker.stop(kLong);
  EXPECT_FALSE(worker.run(kLong));
  tracker::report_degraded("a test job", "");
}

TEST(Worker, AJobThatHangsHoldsNobodyUp) {
  const auto released = std::make_shared<std::atomic<bool>>(false);
  Worker worker;
  worker.start("test", "a test job", [released] { released->wait(false); });
  EXPECT_FALSE(worker.run(20ms));
  worker.stop(20ms);
  *released = true;
  released->notify_all();
  worker.stop(kLong);
}

}  // namespace
}  // namespace nmtx::service
