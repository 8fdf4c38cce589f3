#include "lockstep/detail/setting.h"

#include <limits>

#include "base/parse.h"
#include "support/rejects.h"

namespace lockstep::detail {
namespace {

using test::rejects;

TEST(Setting, IntegersAreDecimalAndExact) {
  using Limits = std::numeric_limits<std::int64_t>;
  const std::vector<std::pair<const char*, std::int64_t>> cases = {{"010", 10},
                                                                   {"1e5", 100000},
                                                                   {"1E+5", 100000},
                                                                   {"10_000", 10000},
                                                                   {"+7", 7},
                                                                   {"-2.50e1", -25},
                                                                   {"3.0", 3},
                                                                   {"100e-2", 1},
                                                                   {"-0", 0},
                                                                   {"9007199254740993", 9007199254740993},
                                                                   {"9.007199254740993e15", 9007199254740993},
                                                                   {"9223372036854775807", Limits::max()},
                                                                   {"-9223372036854775808", Limits::min()}};
  for (const auto& [text, value] : cases) EXPECT_EQ(Setting::scalar(text).integer(), value) << text;
  for (const char* text : {"1.5", "1e-3", "1.0000000000000000001", "9223372036854775808", "1e300", "1e-999",
                           "0x10", "1,000", "_1", "1__0", "+-1", "++1", "1e", "12 ", ""}) {
    EXPECT_TRUE(rejects([&] { Setting::scalar(text).integer(); }, {text, "expected an integer"}));
  }
}

TEST(Setting, NumbersAreFinite) {
  EXPECT_EQ(Setting::scalar("1e-3").number(), 0.001);
  EXPECT_EQ(Setting::scalar("+.5").number(), 0.5);
  for (const char* text : {".nan", "nan", ".inf", "-inf", "infinity", "1e999", "0.1f"}) {
    EXPECT_TRUE(rejects([&] { Setting::scalar(text).number(); }, {text, "expected a number"}));
  }
}

TEST(Setting, AScalarIsAListOfOne) {
  EXPECT_EQ(Setting::scalar("3").integers(), std::vector<std::int64_t>{3});
  EXPECT_EQ(Setting::list({Setting::scalar("a"), Setting::scalar("b")}).texts(),
            (std::vector<std::string>{"a", "b"}));
  EXPECT_TRUE(Setting().texts().empty());
}

TEST(Setting, AnAbsentKeyKnowsItsPlace) {
  const Setting job = Setting::map({}, {.source = "job.yaml:1:1"});
  EXPECT_FALSE(job["train"]["steps"]);
  EXPECT_TRUE(
      rejects([&] { job["train"]["steps"].integer(); }, {"job.yaml:1:1: train.steps: found nothing"}));
}

TEST(Setting, CopiesAreIndependent) {
  Setting first;
  first.set("a", Setting::scalar("1"));
  first.set("b", Setting::scalar("2"));
  Setting second = first;
  second.set("a", Setting::scalar("3"));
  second.erase("b");
  EXPECT_EQ(first["a"].integer(), 1);
  EXPECT_EQ(first["b"].where(), "b");
  EXPECT_EQ(second, Setting::map({{"a", Setting::scalar("3")}}));
  EXPECT_NE(first, second);
}

}  // namespace
}  // namespace lockstep::detail
