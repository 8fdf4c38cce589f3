#include <array>
#include <cmath>
#include <numbers>

#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using columns::date;
using Dates = TableBench;

constexpr const char* kLocalTimes = "d\n2024-03-05 08:00\n2024-03-06 20:00\n";

/// The first ten days of each month, with the day first or as ISO 8601 has them.
std::string days_of_2024(bool iso) {
  std::string text = "d,y\n";
  for (int month = 1; month <= 12; ++month) {
    for (int day = 1; day <= 10; ++day)
      text += cat(iso ? cat("2024-", month, '-', day) : cat(day, '/', month, "/2024"), ',', month, ".5\n");
  }
  return text;
}

TEST_F(Dates, AnOrderThatTheDataDoesNotSettleNeedsDayFirst) {
  const auto train = [&](bool iso, std::optional<bool> day_first) {
    DnnRegressor({.label = {"y"}, .day_first = day_first}, fresh())
        .train(table(days_of_2024(iso)), {.steps = 2});
    return stored_variables(latest().model_dir, 2);
  };
  EXPECT_TRUE(rejects([&] { train(false, {}); }, {"'2/1/2024'", "line 3", "estimator.day_first"}));
  EXPECT_EQ(train(false, true), train(true, {}));
  EXPECT_NE(train(false, false), train(true, {}));
}

TEST_F(Dates, AWarmStartTakesDayFirst) {
  DnnRegressor({.label = {"y"}}, fresh()).train(table(days_of_2024(true)), {.steps = 1});
  const std::filesystem::path source = latest().model_dir;
  const auto train = [&](bool iso, std::optional<bool> day_first) {
    DnnRegressor({.label = {"y"}, .warm_start_from = {source}, .day_first = day_first}, fresh())
        .train(table(days_of_2024(iso)), {.steps = 2});
    return stored_variables(latest().model_dir, 2);
  };
  EXPECT_EQ(train(false, true), train(true, {}));
}

TEST_F(Dates, ContradictionsAreRefusedEvenInALenientColumn) {
  const char* both = "d\n13/1/2024\n14/1/2024\n1/15/2024\n";
  EXPECT_TRUE(rejects([&] { encoded({date("d", {.lenient = true})}, both); },
                      {"contradict", "'1/15/2024'", "line 4", "'13/1/2024'", "line 2"}));
  EXPECT_TRUE(rejects([&] { encoded({date("d", {.day_first = true, .lenient = true})}, both); },
                      {"line 4", "the day first"}));
  EXPECT_TRUE(rejects([&] { encoded({date("d", {.lenient = true})}, "d\n13/1/2024\n", "d\n1/15/2024\n"); },
                      {"line 2", "the day first"}));
}

TEST_F(Dates, AYearOfTwoDigitsThatMayBeFirstIsRefused) {
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, "d\n24/03/01\n24/03/02\n24/03/15\n"); },
                      {"the year may be first", "day_first"}));
  EXPECT_EQ(encoded({date("d")}, "d\n01/03/24\n02/03/24\n15/03/24\n"),
            encoded({date("d")}, "d\n2024-03-01\n2024-03-02\n2024-03-15\n"));
}

TEST_F(Dates, TheOrderOfTrainingHoldsOnlyForItsOwnMarks) {
  const char* american = "d\n1/13/2024\n6/20/2024\n";
  const char* german = "d\n13.01.2024\n20.06.2024\n";
  EXPECT_EQ(encoded({date("d")}, american, "d\n02.03.2024\n15.03.2024\n3/2/2024\n"),
            encoded({date("d")}, american, "d\n2024-03-02\n2024-03-15\n2024-03-02\n"));
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, german, "d\n2024-01-01\n3/2/2024\n"); },
                      {"'3/2/2024'", "line 3", "day_first"}));
  EXPECT_EQ(encoded({date("d")}, german, "d\n3/2/2024\n13/2/2024\n"),
            encoded({date("d")}, german, "d\n2024-02-03\n2024-02-13\n"));
  EXPECT_EQ(encoded({date("d", {.day_first = true})}, german, "d\n3/2/2024\n"),
            encoded({date("d")}, german, "d\n2024-02-03\n"));
}

TEST_F(Dates, YearsOfTwoDigitsThatRunPast68StayInOrder) {
  const auto years = [](int first, int last, int step, bool in_full) {
    std::string text = "d\n";
    for (int year = first; year <= last; year += step)
      text += cat("3/15/", cat(year).substr(in_full ? 0 : 2), '\n');
    return text;
  };
  for (const auto& [first, last, step] : {std::array{1940, 2006, 3}, {1970, 2024, 54}, {2025, 2071, 2}}) {
    EXPECT_EQ(encoded({date("d")}, years(first, last, step, false)),
              encoded({date("d")}, years(first, last, step, true)))
        << first;
  }
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, years(1920, 2020, 1, false)); }, {"'d'", "four digits"}));
}

TEST_F(Dates, LaterYearsOfTwoDigitsLieAroundThoseOfTraining) {
  const char* births = "d\n1940-02-01\n2005-11-30\n";
  EXPECT_EQ(encoded({date("d")}, births, "d\n14-Mar-55\n20-Jun-85\n2-Jan-06\n"),
            encoded({date("d")}, births, "d\n1955-03-14\n1985-06-20\n2006-01-02\n"));
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, "d\n1890-02-01\n2005-11-30\n", "d\n14-Mar-95\n"); },
                      {"line 2", "four digits"}));
}

TEST_F(Dates, AfterIsoDatesALaterFileSettlesItsOwnOrder) {
  const char* iso = "d\n2022-01-01\n2023-12-31\n";
  const auto expected = encoded({date("d")}, iso, "d\n2023-04-11\n2023-08-19\n");
  EXPECT_EQ(encoded({date("d")}, iso, "d\n4/11/2023\n8/19/2023\n"), expected);
  EXPECT_EQ(encoded({date("d")}, iso, "d\n11/4/23\n19/8/23\n"), expected);
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, iso, "d\n4/11/2023\n"); }, {"line 2", "day_first"}));
  for (const char* year_first : {"d\n23-04-11\n23-08-19\n", "d\n23-08-19\n"})
    EXPECT_TRUE(rejects([&] { encoded({date("d")}, iso, year_first); }, {"the year may be first"}));
}

TEST_F(Dates, ATimeAloneIsNoDayOf1970) {
  const char* times = "d\n08:00\n20:00\n";
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, kLocalTimes, times); }, {"line 2", "a day"}));
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, times, kLocalTimes); }, {"line 2", "without a day"}));
  EXPECT_TRUE(
      rejects([&] { encoded({date("d")}, cat(kLocalTimes, "00:00:00\n")); }, {"line 4", "`missing`"}));
}

TEST_F(Dates, AmAndPmAreReadInEverySpelling) {
  const Predictor model = input_layer_of({date("d")}, table(kLocalTimes));
  const std::vector<std::pair<const char*, double>> hours = {
      {"22:30", 22.5},       {"10:30 PM", 22.5},        {"10:30pm", 22.5}, {"10:30 p.m.", 22.5},
      {"10:30 P. M.", 22.5}, {"10:30:00.000 Pm", 22.5}, {"10:30p", 22.5},  {"10 PM", 22},
      {"12:30 a.m.", 0.5},   {"12:30 PM", 12.5},        {"9:00 AM", 9}};
  for (const auto& [time, hour] : hours) {
    const Numbers x = numbers(model.predict(table(cat("d\n2024-03-05 ", time, '\n')))["x"]);
    const double angle = 2 * std::numbers::pi * hour / 24;
    EXPECT_TRUE(near({x[1], x[2]}, Numbers{std::sin(angle), std::cos(angle)})) << time;
  }
  for (const char* time : {"13:30 AM", "10:30 at night", "10:30 - 11:45 PM"})
    EXPECT_TRUE(rejects([&] { model.predict(table(cat("d\n2024-03-05 ", time, '\n'))); }, {"line 2", time}));
}

TEST_F(Dates, OneInstantReadsAlikeInEveryZone) {
  for (const char* training : {"d\n2024-03-05 08:00 EST\n2024-03-07 20:00 EST\n",
                               "d\n2024-03-05T08:00+01:00\n2024-03-07T20:00+02:00\n"}) {
    const Predictor model = input_layer_of({date("d")}, table(training));
    const auto read = [&](const char* time) {
      return numbers(model.predict(table(cat("d\n", time, '\n')))["x"]);
    };
    const Numbers expected = read("2024-03-06T03:30:00Z");
    for (const char* time : {"2024-03-05 10:30 PM EST", "2024-03-06 09:00+05:30", "2024-03-05 19:30 -0800",
                             "2024-03-06 04:30:00 GMT+0100 (CET)"})
      EXPECT_TRUE(near(read(time), expected)) << time;
    EXPECT_TRUE(rejects([&] { read("2024-03-06 09:00 IST"); }, {"line 2", "an offset"}));
  }
}

TEST_F(Dates, AZoneThatCannotBeRelatedToThoseOfTrainingIsRefused) {
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, kLocalTimes, "d\n2024-03-05 10:30 PM EST\n"); },
                      {"line 2", "without a zone"}));
  for (const char* unplaced : {kLocalTimes, "d\n2024-03-05\n"}) {
    EXPECT_TRUE(
        rejects([&] { encoded({date("d")}, "d\n2024-03-05 8:00 EST\n2024-03-05 8:00 PST\n", unplaced); },
                {"line 2", "several zones"}));
  }
  EXPECT_EQ(encoded({date("d")}, "d\n2024-03-05 8:00 AM IST\n2024-03-06 8:00 PM IST\n", kLocalTimes),
            encoded({date("d")}, kLocalTimes));
}

TEST_F(Dates, AMonthIsItsFirstDay) {
  const char* days = "d\n2023-11-01\n2024-03-01\n2025-09-01\n";
  for (const char* months :
       {"d\n2023-11\n2024-03\n2025-09\n", "d\n11/2023\n3/2024\n09-2025\n", "d\nNov-23\nMar-24\nSep-25\n",
        "d\nNovember 2023\nmar. 2024\n2025-Sep\n", "d\n2023M11\n2024/3\nSept 2025\n"})
    EXPECT_EQ(encoded({date("d")}, months), encoded({date("d")}, days)) << months;
  for (const char* other :
       {"2024-13", "3/24", "March 24", "2024 03", "2024.03", "24-Mar", "2024-2025", "March"})
    EXPECT_TRUE(rejects([&] { encoded({date("d")}, days, cat("d\n", other, '\n')); }, {other}));
}

TEST_F(Dates, ANumberAfterAMonthThatCouldBeADayIsRefused) {
  EXPECT_TRUE(
      rejects([&] { encoded({date("d")}, "d\nMar-01\nMar-15\nApr-30\n"); }, {"Mar-01", "a day or a year"}));
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, "d\n2024-03-02\n2024-04-09\n", "d\nMar-05\n"); },
                      {"Mar-05", "four digits"}));
}

}  // namespace
}  // namespace lockstep::test
