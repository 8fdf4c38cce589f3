#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "lockstep/detail/transforms.h"
#include "lockstep/detail/vocabulary.h"
#include "support/holdout.h"
#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using namespace columns;
using Columns = TableBench;

/// Row i of a table is (i + 1, 10 (i + 1)).
Tensor counting(const RandomKey& /*key*/, const Shape& shape, DType dtype) {
  Array table(dtype, {shape[0].size(), 2});
  for (std::int64_t at = 0; at < table.size(); ++at)
    table.set(at, (at % 2 == 0 ? 1 : 10) * (1 + (at - at % 2) / 2.0));
  return constant(table);
}

TEST_F(Columns, NumbersUseTheStatisticsOfTraining) {
  const char* training = "k,x\na,1000000001\nb,NA\nc,1000000003\n";
  const char* later = "k,x\na,1000000005\nb,\n";
  EXPECT_EQ(encoded({numeric("x", {.standardize = true})}, training, later), (Numbers{3, 0}));
  EXPECT_EQ(
      encoded({numeric("x", {.standardize = true, .clip = true, .mark_missing = true})}, training, later),
      (Numbers{1, 0, 0, 1}));
  const auto twice = [](const Tensor& x) { return 2 * x; };
  EXPECT_EQ(encoded({numeric("x", {.default_value = -1, .normalizer_fn = twice})}, "k,x\na,3\nb,?\n"),
            (Numbers{6, -2}));
}

TEST_F(Columns, QuantilesSpaceSkewedNumbersEvenly) {
  const double step = std::sqrt(0.5);
  EXPECT_TRUE(
      near(encoded({numeric("x", {.quantiles = true})}, "x\n1\n10\n100\n1e4\n1e9\n", "x\n-5\n10\n55\n1e12\n"),
           Numbers{-2 * step, -step, -step / 2, 2 * step}));
}

TEST_F(Columns, ABadCellIsALocatedError) {
  EXPECT_TRUE(
      rejects([&] { encoded({numeric("x")}, "x\n1\n2\ninf\n"); }, {".csv", "line 4", "'x'", "'inf'"}));
  EXPECT_TRUE(
      rejects([&] { encoded({numeric("x", {.lenient = true})}, "x\n1\n-inf\n"); }, {"line 3", "'-inf'"}));
  EXPECT_TRUE(rejects([&] { encoded({numeric("x")}, "x\n1\n2\n", "x\n1\nten\n"); }, {"line 3", "'ten'"}));
  EXPECT_TRUE(rejects([&] { encoded({numeric("x")}, "x\n1\n1e60\n"); }, {"line 3", "float32"}));
  EXPECT_TRUE(rejects([&] { encoded({identity("x", 3)}, "x\n1\n3\n"); }, {"line 3", "'3'", "0 to 2"}));
  EXPECT_TRUE(rejects([&] { encoded({numeric("hieght")}, "height\n1\n"); }, {"did you mean 'height'"}));
}

TEST_F(Columns, DatesReadAlikeInEverySpelling) {
  const Numbers iso = encoded({date("d")}, "d\n2023-01-13\n2024-02-29T18:00:00Z\n2024-03-01\n");
  ASSERT_EQ(iso.size(), 3 * 13);
  EXPECT_TRUE(near(Numbers(iso.begin() + 13 + 9, iso.begin() + 13 + 11), Numbers{-1, 0}));  // 3/4 of a day
  EXPECT_EQ(encoded({date("d")}, "d\n13.1.2023\n29.02.24 18:00\n1.3.2024\n"), iso);
  EXPECT_EQ(encoded({date("d")}, "d\n1/13/2023\n2/29/2024 6:00 PM\n3/1/2024\n"), iso);
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, "d\n2023-01-13\n2023-02-29\n"); }, {"line 3", "a date"}));
}

TEST_F(Columns, ADateThatCanBeReadInTwoWaysIsNeverGuessedInSilence) {
  const char* iso = "d\n2020-01-01\n2020-09-01\n2021-02-01\n";
  const Numbers expected = encoded({date("d")}, iso);
  EXPECT_EQ(encoded({date("d")}, "d\n1-Jan-2020\n\"September 1, 2020\"\n1 FEB 21\n"), expected);
  EXPECT_EQ(encoded({date("d")}, iso, "d\n01.01.2020\n01.09.2020\n01.02.2021\n"), expected);
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, iso, "d\n01/09/2020\n"); }, {"line 2", "day_first"}));
  const char* monthly = "d\n01/01/2020\n01/09/2020\n01/02/2021\n";
  EXPECT_TRUE(rejects([&] { encoded({date("d")}, monthly); }, {"line 3", "day_first"}));
  EXPECT_EQ(encoded({date("d", {.day_first = true})}, monthly), expected);
  EXPECT_EQ(log_of([&] { encoded({date("d", {.day_first = false})}, monthly); }), "");
}

TEST_F(Columns, ALenientNumberTakesOffOneUnitAndNoOther) {
  const auto read = [&] {
    EXPECT_EQ(encoded({numeric("x", {.default_value = -1, .lenient = true})}, "x\n2.5 kg\n4\n500 g\n"),
              (Numbers{2.5, 4, -1}));
  };
  EXPECT_TRUE(mentions(log_of(read), {"warning", "'500 g'"}));
}

TEST_F(Columns, AFewValuesThatAreAllUnknownAreWarnedOf) {
  EXPECT_TRUE(
      mentions(log_of([&] { encoded({vocabulary("v")}, "v\na\n", "v\nb\n"); }), {"warning", "1 of 1"}));
}

TEST_F(Columns, TheModelDecidesWhetherAPlaceholderIsMissing) {
  EXPECT_EQ(encoded({numeric("x"), bucketized("x", {2}), vocabulary("y", {.num_oov_buckets = 1})},
                    "x,y\n1,None\n3,None\n", "x,y\n-,None\nNone,-\n"),
            (Numbers{2, 0, 0, 1, 0, 2, 0, 0, 0, 0}));
}

TEST_F(Columns, AreJoinedInTheOrderOfTheirNames) {
  EXPECT_EQ(encoded({identity("b", 2, 1), bucketized("a", {1, 2}), numeric("a")}, "a,b\n0.5,0\n1,7\n2,\n"),
            (Numbers{0.5, 1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 2, 0, 0, 1, 0, 0}));
}

TEST_F(Columns, ALearnedVocabularyIsByFrequencyThenBytewiseInAnyOrderOfRows) {
  for (const char* training : {"v\nb\nz\nB\nz\n", "v\nz\nB\nz\nb\n"})
    EXPECT_EQ(encoded({vocabulary("v")}, training, "v\nz\nB\nb\nq\n"),
              (Numbers{1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0}));
  EXPECT_EQ(encoded({vocabulary("v", {.num_oov_buckets = 1, .min_count = 2})}, "v\nb\nz\nz\n"),
            (Numbers{0, 1, 1, 0, 1, 0}));
  EXPECT_EQ(encoded({vocabulary("v", {.vocabulary_size = 1})}, "v\nb\nz\nz\n"), (Numbers{0, 1, 1}));
}

TEST_F(Columns, SpacesAndTheSpellingOfNumbersDoNotMatterAfterAReload) {
  Predictor predictor = input_layer_of({vocabulary("v")}, table("v\n a\n7\n a\n"));
  EXPECT_EQ(numbers(predictor.predict(table("v\na\n7.0\n\" a \"\n"))["x"]), (Numbers{1, 0, 0, 1, 1, 0}));
  EXPECT_EQ(numbers(predictor.predict(table("v\n007\n"))["x"]), (Numbers{0, 1}));
  EXPECT_EQ(numbers(predictor.predict(detail::from_texts("v", {"a  "}))["x"]), (Numbers{1, 0}));
}

TEST_F(Columns, TheShareOfUnknownValuesIsReported) {
  Predictor predictor = input_layer_of({vocabulary("v")}, table("v\na\nb\n"), false);
  EXPECT_TRUE(mentions(log_of([&] { predictor.predict(table("v\na\nc\nb\na\n")); }),
                       {"'v'", "1 of 4 (25%)", "'c'", "line 3"}));
}

TEST_F(Columns, TruthValuesMatchInAnyCaseAndOtherLookalikesAreNoted) {
  EXPECT_EQ(encoded({vocabulary("v")}, "v\ntrue\nFalse\n", "v\nTRUE\nFALSE\n"), (Numbers{0, 1, 1, 0}));
  const auto log_for = [&](const char* text) {
    return log_of([&] { input_layer_of({vocabulary("v")}, table(text), false); });
  };
  EXPECT_TRUE(mentions(log_for("v\nParis\nRome\nPARIS.\n"), {"'PARIS.' and 'Paris', which stay apart"}));
  EXPECT_EQ(log_for("v\nA\nA-\n").find("stay apart"), std::string::npos);
}

TEST_F(Columns, GivenVocabularies) {
  const auto file = dir_.write("words.txt", "\xEF\xBB\xBFred\r\ngreen \r\nblue\r\n");
  EXPECT_EQ(
      encoded({vocabulary_file("v", file, {.default_value = 0, .vocabulary_size = 2})}, "v\ngreen\nblue\n"),
      (Numbers{0, 1, 1, 0}));
  EXPECT_TRUE(rejects([] { vocabulary_list("v", {"1", "1.0"}); }, {"'v'", "'1'", "'1.0'"}));
  EXPECT_TRUE(rejects([] { bucketized("v", {2, 1}); }, {"rise"}));
}

TEST_F(Columns, AVocabularyWithASizeTakesAnyNumberOfValues) {
  std::vector<std::string> texts(90'000);
  for (std::size_t row = 0; row < texts.size(); ++row) texts[row] = row % 10 == 9 ? "often" : cat('v', row);
  Predictor predictor =
      input_layer_of({vocabulary("v", {.vocabulary_size = 1})}, detail::from_texts("v", texts).batch(4));
  EXPECT_EQ(numbers(predictor.predict(table("v\noften\nv1\n"))["x"]), (Numbers{1, 0}));
}

TEST_F(Columns, HashesSpreadEvenlyAndCrossesTellCombinationsApart) {
  std::string text = "a,b\n";
  for (int row = 0; row < 400; ++row) text += cat('v', row, ",v", row % 2, '\n');
  const Numbers flags = encoded({hashed("a", 4)}, text);
  for (int bucket = 0; bucket < 4; ++bucket) {
    double count = 0;
    for (std::size_t at = bucket; at < flags.size(); at += 4) count += flags[at];
    EXPECT_NEAR(count, 100, 30);
  }
  const Numbers ids = encoded(
      {embedding(crossed({"a", bucketized("b", {5})}, 1000), {.dimension = 2, .initializer = counting})},
      "a,b\nx,1\nx,9\ny,1\ny,9\nx,2\nx,\n");
  EXPECT_EQ((std::set{ids[0], ids[2], ids[4], ids[6]}.size()), 4);
  EXPECT_EQ(ids[8], ids[0]);
  EXPECT_EQ(ids[10], 0);
}

TEST_F(Columns, EmbeddingsCombineWeightedValuesAsTensorFlowDoes) {
  const char* text = "v,w\na|c,3|4\nb|q,2|9\n,5\nq,1\n";
  const CategoricalColumn values = multi_valued(vocabulary_list("v", {"a", "b", "c"}), "|");
  const auto rows = [&](const CategoricalColumn& column, Combiner combiner,
                        std::optional<double> max_norm = {}) {
    return encoded({embedding(column, {2, combiner, counting, max_norm})}, text);
  };
  EXPECT_TRUE(near(rows(values, Combiner::mean), Numbers{2, 20, 2, 20, 0, 0, 0, 0}));
  EXPECT_TRUE(near(rows(weighted(values, "w"), Combiner::sum), Numbers{15, 150, 4, 40, 0, 0, 0, 0}));
  EXPECT_TRUE(
      near(rows(weighted(values, "w"), Combiner::mean), Numbers{15.0 / 7, 150.0 / 7, 2, 20, 0, 0, 0, 0}));
  EXPECT_TRUE(near(rows(weighted(values, "w"), Combiner::sqrtn), Numbers{3, 30, 2, 20, 0, 0, 0, 0}));
  EXPECT_TRUE(near(rows(values, Combiner::sum, 2 * std::sqrt(101)), Numbers{3, 30, 2, 20, 0, 0, 0, 0}));
  EXPECT_EQ(encoded({weighted(values, "w")}, text), (Numbers{3, 0, 4, 0, 2, 0, 0, 0, 0, 0, 0, 0}));
  EXPECT_TRUE(rejects([&] { encoded({weighted(values, "w")}, "v,w\na|b,1\n"); }, {"line 2", "2 weights"}));
}

TEST_F(Columns, SharedEmbeddingsHaveOneVocabularyAndOneTable) {
  EXPECT_EQ(encoded(shared_embeddings({"from", "to"}, {.dimension = 2, .initializer = counting}),
                    "from,to\nx,y\nz,y\ny,x\n"),
            (Numbers{2, 20, 1, 10, 3, 30, 1, 10, 1, 10, 2, 20}));
  EXPECT_TRUE(
      stored_variables(latest().model_dir, 1).contains("input_layer/from_to_shared_embedding/embeddings"));
}

TEST_F(Columns, WordsAndArraysAreSeveralValues) {
  EXPECT_EQ(encoded({words("t")}, "t\n\"Good, good film\"\nBad film.\n"), (Numbers{1, 2, 0, 1, 0, 1}));
  const Dataset arrays = data::from_arrays({{"ids", Array({2, 2}, std::vector<std::int32_t>{0, 2, 2, 2})},
                                            {"x", Array({2, 2}, std::vector<float>{1, 10, 3, 30})}});
  Predictor predictor =
      input_layer_of({identity("ids", 3), numeric("x", {.standardize = true})}, arrays.batch(2));
  EXPECT_EQ(numbers(predictor.predict(arrays)["x"]), (Numbers{1, 0, 1, -1, -1, 0, 0, 2, 1, 1}));
}

TEST_F(Columns, HeldOutRowsTeachNothingButTheirClasses) {
  std::string text = "x,y\n";
  for (int row = 0; row < 10; ++row) text += cat(row * row, ",class", row, '\n');
  const auto [training, held_out] = holdout(table(text), 0.3, 1);
  const Numbers x =
      numbers(input_layer_of({numeric("x", {.standardize = true})}, training).predict(training)["x"]);
  EXPECT_NEAR(std::reduce(x.begin(), x.end()), 0, 1e-5);
  const Metrics metrics =
      DnnClassifier({.label = "y"}, fresh()).train_and_evaluate(training, held_out, {.steps = 1});
  EXPECT_EQ(metrics.class_names.at("classes").size(), 10);
}

TEST_F(Columns, AResumeKeepsWhatWasLearnedAndRefusesOtherRules) {
  const auto model = [&](const FeatureColumn& x) {
    return DnnClassifier({.feature_columns = {x, vocabulary("v")}, .label = "y"}, latest());
  };
  fresh();
  const FeatureColumn x = numeric("x", {.standardize = true});
  const Dataset first = table("x,v,y\n1,a,no\n3,b,yes\n");
  model(x).train(first, {.steps = 1});
  model(x).train(table("x,v,y\n100,c,yes\n300,d,yes\n500,e,yes\n"), {.steps = 2});
  const Table variables = stored_variables(latest().model_dir, 2);
  const Numbers& kernel = variables.at("dnn/logits/kernel");
  EXPECT_NEAR(model(x).predict(first)["logits"].at(0),
              kernel[0] - kernel[2] + variables.at("dnn/logits/bias")[0], 1e-5);
  EXPECT_TRUE(rejects([&] { model(numeric("x")).train(first, {.steps = 3}); }, {"other settings", "'x'"}));
}

}  // namespace
}  // namespace lockstep::test
