// Embeddings of numbers, ensembles and excluded columns.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using StrongerDnn = TableBench;
using Type = NumberEmbedding::Type;
using Weights = std::map<std::string, Numbers>;

/// The quantile of each `x` is its row's number over 4.
constexpr const char* kRows = "x,y\n1,3\n2,-1\n4,0\n80,2\n1600,1\n";
constexpr std::array kLabels = {3, -1, 0, 2, 1};

std::shared_ptr<Hook> reading(Weights& weights) {
  return after_step([&weights](TrainContext& context) {
    for (auto& [name, values] : weights) values = numbers(context.variable("dnn/" + name));
  });
}

/// The embedding of one number in one dimension, by the paper's formulas.
double embedded(Type type, double rank, const Weights& weights) {
  const Numbers& kernel = weights.at("number_embedding/kernel");
  double total = 0;
  if (type == Type::piecewise_linear) {
    for (int bin = 0; bin < 3; ++bin) total += kernel[bin] * (std::clamp(3 * rank - bin, 0.0, 1.0) - 0.5);
    return total;
  }
  for (int wave = 0; wave < 2; ++wave) {
    const double angle = 2 * std::numbers::pi * rank * weights.at("number_embedding/frequencies")[wave];
    total += kernel[wave] * std::cos(angle) + kernel[2 + wave] * std::sin(angle);
  }
  return std::max(0.0, total + weights.at("number_embedding/bias")[0]);
}

TEST_F(StrongerDnn, ANumbersEmbeddingFollowsItsQuantile) {
  const Dataset rows = table(kRows);
  for (const Type type : {Type::piecewise_linear, Type::periodic}) {
    Weights weights = {{"number_embedding/kernel", {}}, {"logits/kernel", {}}, {"logits/bias", {}}};
    if (type == Type::periodic)
      weights.insert({{"number_embedding/frequencies", {}}, {"number_embedding/bias", {}}});
    const DnnRegressor model(
        {.feature_columns = {columns::numeric("x", {.quantiles = true})},
         .label = {"y"},
         .standardize_label = false,
         .number_embedding = {{.type = type, .dimension = 1, .bins = 3, .frequencies = 2}}},
        fresh());
    model.train(rows, {.steps = 3, .hooks = {reading(weights)}});
    const Numbers predictions = numbers(model.predict(rows)["predictions"]);
    for (int row = 0; row < 5; ++row) {
      const double rank = row / 4.0, standardised = (rank - 0.5) / std::sqrt(0.125);
      const Numbers& kernel = weights["logits/kernel"];
      EXPECT_NEAR(
          predictions[row],
          kernel[0] * standardised + kernel[1] * embedded(type, rank, weights) + weights["logits/bias"][0],
          1e-4);
    }
  }
}

TEST_F(StrongerDnn, MembersLearnAloneAndPredictTogether) {
  const Dataset rows = table("x,y\n1,3\n2,-1\n3,0\n4,2\n5,1\n");
  const DnnRegressor model({.feature_columns = {columns::numeric("x")},
                            .label = {"y"},
                            .standardize_label = false,
                            .optimizer = optimizers::sgd({.learning_rate = 0.01}),
                            .ensemble = 3},
                           fresh());
  Weights before = {{"ensemble/scales", {}}, {"logits/kernel", {}}, {"logits/bias", {}}}, after = before;
  model.train(rows, {.steps = 1, .hooks = {reading(before)}});
  const Numbers predictions = numbers(model.predict(rows)["predictions"]);
  model.train(rows, {.steps = 2, .hooks = {reading(after)}});

  Numbers means(5);
  for (int member = 0; member < 3; ++member) {
    double gradient = 0;
    for (int row = 0; row < 5; ++row) {
      const double own = (row + 1) * before["ensemble/scales"][member] * before["logits/kernel"][member] +
                         before["logits/bias"][member];
      means[row] += own / 3;
      gradient += 2 * (own - kLabels[row]) / (5 * 3);
    }
    EXPECT_NEAR(after["logits/bias"][member], before["logits/bias"][member] - 0.01 * gradient, 1e-6);
  }
  for (int row = 0; row < 5; ++row) EXPECT_NEAR(predictions[row], means[row], 1e-5);
}

TEST_F(StrongerDnn, AnExcludedColumnIsAsIfAbsent) {
  const Dataset all = table("x,leak,y\n1,3,3\n2,-1,-1\n4,0,0\n80,2,2\n1600,1,1\n"), clean = table(kRows);
  const auto trained = [&](const Names& exclude, const Dataset& rows, const RunConfig& config) {
    DnnRegressor({.hidden_units = {4}, .label = {"y"}, .exclude = exclude}, config).train(rows, {.steps = 3});
    return numbers(Predictor(config).predict(rows)["predictions"]);
  };
  const Numbers expected = trained({}, clean, fresh());
  EXPECT_EQ(trained({"leak"}, all, fresh()), expected);
  EXPECT_EQ(numbers(Predictor(latest()).predict(clean)["predictions"]), expected);
  EXPECT_NE(trained({}, all, fresh()), expected);
  const DnnRegressor later({.hidden_units = {4}, .label = {"y"}, .exclude = {"leak"}}, latest());
  EXPECT_TRUE(mentions(failure_of([&] { later.train(all, {.steps = 4}); }), {"'leak'", "now excluded"}));
  EXPECT_TRUE(mentions(failure_of([&] { trained({"lead"}, all, fresh()); }), {"exclude", "lead", "leak"}));
}

TEST_F(StrongerDnn, AWarmStartFromAPlainModelGetsItsEmbedding) {
  const Dataset rows = table(kRows);
  const RunConfig plain = fresh();
  DnnRegressor({.label = {"y"}}, plain).train(rows, {.steps = 1});
  Weights weights = {{"number_embedding/kernel", {}}};
  DnnRegressor({.label = {"y"},
                .warm_start_from = {plain.model_dir, {"dnn/logits/bias"}},
                .number_embedding = {{.dimension = 2, .bins = 3}}},
               fresh())
      .train(rows, {.steps = 1, .hooks = {reading(weights)}});
  EXPECT_EQ(weights["number_embedding/kernel"].size(), 6);
}

TEST_F(StrongerDnn, OptionsThatWouldDoNothingAreRefused) {
  const std::vector<FeatureColumn> plain = {columns::numeric("x")};
  const auto failure = [&](const DnnRegressorOptions& options) {
    return failure_of([&] { DnnRegressor(options, fresh()).train(table(kRows), {.steps = 1}); });
  };
  EXPECT_TRUE(
      mentions(failure({.feature_columns = plain, .label = {"y"}, .number_embedding = NumberEmbedding()}),
               {"quantiles"}));
  EXPECT_TRUE(
      mentions(failure({.feature_columns = plain, .label = {"y"}, .exclude = {"x"}}), {"feature_columns"}));
  EXPECT_TRUE(mentions(failure({.label = {"y"}, .ensemble = 0}), {"ensemble"}));
}

}  // namespace
}  // namespace lockstep::test
