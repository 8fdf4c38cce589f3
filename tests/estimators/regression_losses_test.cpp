#include <algorithm>
#include <cmath>

#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using RegressionLosses = TableBench;
using Loss = RegressionLoss;

/// Without hidden layers, so that it learns one number for each group.
DnnRegressor by_group(DnnRegressorOptions options, const RunConfig& config) {
  options.feature_columns = {columns::indicator("group")};
  options.label = {"y"};
  options.optimizer = optimizers::adagrad({.learning_rate = 0.1});
  return {options, config};
}

constexpr const char* kRows = "group,y\na,0\na,10\na,20\na,30\na,1000\nb,3\nb,3\nb,\n";

TEST_F(RegressionLosses, EachLearnsTheStatisticThatMinimisesIt) {
  const double geometric = std::pow(1.0 * 11 * 21 * 31 * 1001, 0.2) - 1;
  const std::vector<std::pair<DnnRegressorOptions, double>> cases = {
      {{.loss = Loss::mean_squared_error}, 212},
      {{.loss = Loss::poisson}, 212},
      {{.loss = Loss::mean_squared_logarithmic_error}, geometric},
      // The four near labels pull to their mean of 15, and the far one pulls with delta.
      {{.loss = Loss::huber, .huber_delta = 100}, 15 + 100.0 / 4},
      {{.loss = Loss::quantile}, 20},
      {{.loss = Loss::quantile, .quantile = 0.7}, 30}};
  const Dataset rows = table(kRows);
  for (const auto& [options, expected] : cases) {
    by_group(options, fresh()).train(rows, {.steps = 3000});
    EXPECT_NEAR(Predictor(latest()).predict(rows)["predictions"].at(0), expected, 1.5) << expected;
  }
}

TEST_F(RegressionLosses, TheLossAndTheErrorsAreInTheLabelsUnits) {
  using Formula = double (*)(double y, double p);
  const std::vector<std::pair<DnnRegressorOptions, Formula>> cases = {
      {{.loss = Loss::poisson},
       [](double y, double p) { return 2 * ((y > 0 ? y * std::log(y / p) : 0) - y + p); }},
      {{.loss = Loss::mean_squared_logarithmic_error},
       [](double y, double p) { return std::pow(std::log1p(y) - std::log1p(p), 2); }},
      {{.loss = Loss::huber, .huber_delta = 150},
       [](double y, double p) {
         const double error = std::abs(y - p);
         return error < 150 ? error * error / 2 : 150 * (error - 75);
       }},
      {{.loss = Loss::quantile, .quantile = 0.9},
       [](double y, double p) { return y > p ? 0.9 * (y - p) : 0.1 * (p - y); }}};
  const Numbers labels = {0, 10, 20, 30, 1000, 3, 3};
  const Dataset rows = table(kRows);
  for (const auto& [options, formula] : cases) {
    const DnnRegressor model = by_group(options, fresh());
    const Metrics metrics = model.train_and_evaluate(rows, rows, {.steps = 5});
    const Numbers predictions = numbers(model.predict(rows)["predictions"]);
    double total = 0, distance = 0;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      total += formula(labels[row], predictions[row]);
      distance += std::abs(labels[row] - predictions[row]);
    }
    EXPECT_NEAR(metrics.at("average_loss") / (total / 7), 1, 1e-4);
    EXPECT_NEAR(metrics.at("loss") / (total / 8), 1, 1e-4);
    EXPECT_NEAR(metrics.at("mean_absolute_error") / (distance / 7), 1, 1e-5);
  }
}

TEST_F(RegressionLosses, ANegativeLabelAndAnotherLossesKeyAreRefused) {
  const Dataset negative = table("group,y\na,1\nb,-2\n");
  for (const Loss loss : {Loss::poisson, Loss::mean_squared_logarithmic_error}) {
    const DnnRegressor model = by_group({.loss = loss}, fresh());
    EXPECT_TRUE(
        mentions(failure_of([&] { model.train(negative, {.steps = 1}); }), {"line 3", "-2", "0 or more"}));
    model.train(table(kRows), {.steps = 1});
    EXPECT_TRUE(mentions(failure_of([&] { model.evaluate(negative); }), {"line 3", "-2", "0 or more"}));
  }
  EXPECT_TRUE(mentions(failure_of([&] { by_group({.quantile = 0.9}, fresh()); }), {"the loss quantile"}));
  EXPECT_TRUE(mentions(failure_of([&] { by_group({.loss = Loss::quantile, .quantile = 90}, fresh()); }),
                       {"below 1"}));
}

}  // namespace
}  // namespace lockstep::test
