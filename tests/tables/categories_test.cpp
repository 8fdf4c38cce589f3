#include <cmath>
#include <set>

#include "lockstep/detail/cells.h"
#include "lockstep/detail/transforms.h"
#include "support/holdout.h"
#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using namespace columns;

/// The columns `v`, which goes through `values` in turn, and `y`.
std::string cycling(const Names& values, int rows = 60) {
  std::string text = "v,y\n";
  for (int row = 0; row < rows; ++row) text += cat(values[row % values.size()], ',', row % 7, '\n');
  return text;
}

class Categories : public TableBench {
 protected:
  /// How many different inputs the rows of `text` become.
  std::size_t distinct_rows(const std::vector<FeatureColumn>& columns, const std::string& text) {
    const Dataset rows = detail::with_labels(table(text), {"y"});
    const Array x = input_layer_of(columns, rows).predict(rows)["x"];
    const Numbers all = numbers(x);
    std::set<Numbers> different;
    for (auto row = all.begin(); row != all.end(); row += x.dims()[1])
      different.emplace(row, row + x.dims()[1]);
    return different.size();
  }

  Predictor chosen_for(const std::string& text) {
    return input_layer_of({}, detail::with_labels(table(text), {"y"}));
  }
};

TEST_F(Categories, NumbersThatAreSpeltApartStayApart) {
  const std::vector<Names> cases = {{"3.1", "3.10", "3.9"},
                                    {"007", "7", "8"},
                                    {"\"3,1\"", "\"3,10\"", "\"3,9\""},
                                    {"900000000000000001", "900000000000000002", "900000000000000003"}};
  for (const Names& values : cases) {
    const std::string text = cycling(values);
    EXPECT_EQ(distinct_rows({}, text), 3) << values[0];
    EXPECT_EQ(distinct_rows({vocabulary("v")}, text), 3) << values[0];
    EXPECT_EQ(distinct_rows({hashed("v", 500)}, text), 3) << values[0];
    EXPECT_EQ(distinct_rows({crossed({"v", "v"}, 500)}, text), 3) << values[0];
  }
  EXPECT_EQ(distinct_rows({vocabulary_list("v", {"3.10", "3.1", "3.9"})}, cycling(cases[0])), 3);
  EXPECT_EQ(distinct_rows({}, cycling({"900000000000000001", "900000000000000002"})), 2);
}

TEST_F(Categories, ThePointZeroOfPandasJoinsInAnyColumn) {
  EXPECT_EQ(distinct_rows({vocabulary("v")}, cycling({"7", "7.0", "007"})), 2);
  EXPECT_EQ(distinct_rows({hashed("v", 500)}, cycling({"900000000000000001", "900000000000000001.0"})), 1);
}

TEST_F(Categories, ZerosThatASpreadsheetDroppedStillMatchButAddedOnesAreRefused) {
  const Predictor model = input_layer_of({vocabulary("v")}, table("v\n007\n2.50\n3.1\n"));
  EXPECT_EQ(numbers(model.predict(table("v\n7\n2.5\n"))["x"]), (Numbers{1, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(rejects([&] { model.predict(table("v\n3.10\n")); }, {"line 2", "'3.10'", "`replace`"}));
  EXPECT_TRUE(rejects([&] { model.predict(table("v\n007\n7\n")); }, {"line 3", "'7'"}));
}

TEST_F(Categories, CaseCountsOnlyWhereTrainingShowsThatItDoes) {
  EXPECT_EQ(encoded({vocabulary("v")}, "v\nParis\nŁódź\n", "v\nPARIS\nŁÓDŹ\nParis.\n"),
            (Numbers{1, 0, 0, 1, 0, 0}));
  EXPECT_EQ(encoded({vocabulary("v", {.min_count = 2})}, "v\nA\nA\na\n", "v\nA\na\n"), (Numbers{1, 0}));
}

TEST_F(Categories, AHashIgnoresCaseInTheSameWay) {
  EXPECT_EQ(encoded({hashed("v", 500)}, "v\nParis\n", "v\nPARIS\n"),
            encoded({hashed("v", 500)}, "v\nParis\n"));
  EXPECT_EQ(distinct_rows({hashed("v", 500)}, cycling({"aB3", "Ab3"})), 2);
}

TEST_F(Categories, AColumnOfUnknownValuesIsRefusedUnlessTheyAreExpected) {
  const std::string training = cycling({"red", "green", "blue"});
  const Predictor model = chosen_for(training);
  EXPECT_TRUE(rejects([&] { model.predict(table("v\n1\n2\n3\n")); },
                      {"column 'v'", "3 of 3", "line 2", "`replace`", "num_oov_buckets"}));
  Names mostly = Names(19, "rot");
  mostly.emplace_back("red");
  EXPECT_TRUE(rejects([&] { model.predict(table(cycling(mostly))); }, {"57 of 60"}));
  EXPECT_TRUE(rejects([&] { model.predict(table(cycling({"rot", "green", "blau"}))); }, {"40 of 60"}));
  EXPECT_EQ(numbers(model.predict(table("v\npink\n"))["x"]), (Numbers{0, 0, 0}));
  EXPECT_EQ(encoded({vocabulary("v", {.num_oov_buckets = 1})}, cycling({"a"}), "v\n1\n2\n3\n"),
            (Numbers{0, 1, 0, 1, 0, 1}));
  // Where no value recurs in training, new ones are the rule.
  EXPECT_EQ(encoded({vocabulary("v")}, "v\na\n", "v\n1\n2\n3\n"), (Numbers{0, 0, 0}));
}

TEST_F(Categories, ANewValueOfAColumnThatIsAlsoANumberIsNoError) {
  const Predictor model = chosen_for(cycling({"2021", "2022", "2023"}));
  const Numbers x = numbers(model.predict(table(cycling({"2024"})))["x"]);
  EXPECT_TRUE(near(Numbers(x.begin(), x.begin() + 4), Numbers{2 / std::sqrt(2.0 / 3), 0, 0, 0}, 0.05));
}

TEST_F(Categories, AListedValueIsNotMissing) {
  EXPECT_EQ(encoded({vocabulary_list("v", {"EU", "NA"})}, "v\nEU\nNA\n?\n"), (Numbers{1, 0, 0, 1, 0, 0}));
}

TEST_F(Categories, AStrayWordInTrainingExcusesNoOtherNotation) {
  Names days = {"unknown"};
  Names masses = {"unknown"};
  for (int index = 1; index <= 28; ++index) {
    days.push_back(cat("2024-02-", index));
    masses.push_back(cat(index, ".5 kg"));
  }
  const Predictor of_days = chosen_for(cycling(days));
  EXPECT_TRUE(
      rejects([&] { of_days.predict(table("v\n2024-02-01\n45300\n")); }, {"line 3", "'45300'", "a date"}));
  EXPECT_TRUE(rejects([&] { of_days.predict(table("v\nMonday\nFriday\nSunday\nMonday\n")); },
                      {"4 of 4", "no dates"}));
  EXPECT_EQ(numbers(of_days.predict(table("v\nunknown\n"))["x"]).back(), 1);
  const Predictor of_masses = chosen_for(cycling(masses));
  EXPECT_TRUE(rejects([&] { of_masses.predict(table("v\n2 kg\n500 g\n")); }, {"line 3", "in kg"}));
  EXPECT_TRUE(
      rejects([&] { encoded({numeric("v", {.lenient = true})}, cycling(masses), "v\n1 g\n2 g\n3 g\n4 g\n"); },
              {"4 of 4", "no numbers"}));
}

TEST_F(Categories, AListIsUsedWholeOrRefused) {
  const char* training = "v\na+a\nb+b\n";
  const char* longer = "v\na+b\na+a+a+a+a+b+b+b+b+b\n";
  const CategoricalColumn values = multi_valued("v", "+");
  EXPECT_TRUE(rejects([&] { encoded({embedding(values, {.dimension = 1})}, training, longer); },
                      {"line 3", "4 values", "max_values"}));
  const Numbers means = encoded({embedding(values, {.dimension = 1, .max_values = 10})}, training, longer);
  EXPECT_NEAR(means[0], means[1], 1e-6);
}

TEST_F(Categories, HeldOutRowsFitTheWidth) {
  const Dataset rows = table("v\na\na\na\na\na+a+a+a+a+a+a+a\n");
  const auto [training, held_out] = holdout(rows, 0.8, 1);
  const Predictor model = input_layer_of(
      {embedding(multi_valued("v", "+"), {.dimension = 1, .combiner = Combiner::sum})}, training);
  const Numbers sums = numbers(model.predict(rows)["x"]);
  EXPECT_NEAR(sums[4], 8 * sums[0], 1e-5);
}

TEST_F(Categories, ADataFramesIndexIsLeftOut) {
  const auto inputs_of = [&](const std::string& header, int step) {
    std::string text = header + ",y\n";
    for (int row = 0; row < 60; ++row)
      text += cat(900 + row % 40 * step, ',', 5000 - row % 40 * step, ',', row, ".5\n");
    Names names;
    for (const data::Column& column : chosen_for(text).inputs()) names.push_back(column.name);
    return std::set(names.begin(), names.end());
  };
  for (const char* name : {"", "Unnamed: 0", "Unnamed: 0.1", "index", "level_0"}) {
    EXPECT_EQ(inputs_of(cat(name, ",price"), 37), std::set<std::string>{"price"}) << name;
    if (*name != '\0') {
      EXPECT_EQ(inputs_of(cat("price,", name), 37), std::set<std::string>{"price"}) << name;
    }
  }
  EXPECT_EQ(inputs_of("uv_index,price", 37).size(), 2);
}

}  // namespace
}  // namespace lockstep::test
