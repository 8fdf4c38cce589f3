#include "lockstep/detail/log.h"

#include <gtest/gtest.h>

#include <thread>

namespace lockstep::detail {
namespace {

TEST(Log, AHandlerTakesThePlaceOfStderr) {
  Notes seen;
  testing::internal::CaptureStderr();
  warn("before ", 1);
  EXPECT_FALSE(set_log_handler(
      [&](LogLevel level, std::string_view text) { seen.emplace_back(std::string(text), level); }));
  log_info("warning: only text");
  warn("rows: ", 3);
  EXPECT_TRUE(set_log_handler({}));
  log_info("after");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "warning: before 1\nafter\n");
  EXPECT_EQ(seen, (Notes{{"warning: only text", LogLevel::info}, {"rows: 3", LogLevel::warning}}));
}

TEST(Log, ThreadsReachAHandlerOneAtATime) {
  int inside = 0, overlaps = 0, calls = 0;
  set_log_handler([&](LogLevel, std::string_view) {
    overlaps += inside++;
    std::this_thread::yield();
    --inside;
    ++calls;
  });
  const auto chatter = [] {
    for (int line = 0; line < 500; ++line) log_info(line);
  };
  {
    const std::jthread first(chatter), second(chatter);
  }
  set_log_handler({});
  EXPECT_EQ(overlaps, 0);
  EXPECT_EQ(calls, 1000);
}

}  // namespace
}  // namespace lockstep::detail
