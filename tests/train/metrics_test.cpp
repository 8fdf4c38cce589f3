#include <cmath>

#include "support/table_bench.h"

namespace lockstep::test {
namespace {

Array floats(const std::vector<float>& values) { return {{std::ssize(values)}, values}; }

/// Takes the scores as they are.
EstimatorSpec ranking(const Scope& scope, const Features& features, const Features& labels) {
  const Tensor& scores = features["score"];
  if (scope.mode() != Mode::eval)
    return {.loss = mean(scores * scope.variable("w", {}).value()), .optimizer = optimizers::sgd()};
  const Tensor& truth = labels.only();
  const Tensor& weights = features["weight"];
  const Tensor predicted = greater(scores, 0.5);
  return {
      .metrics = {{"auc", metrics::auc(truth, scores, weights)},
                  {"average_precision", metrics::auc_precision_recall(truth, scores, weights)},
                  {"accuracy", metrics::accuracy(truth, predicted, weights)},
                  {"precision", metrics::precision(truth, predicted, weights)},
                  {"recall", metrics::recall(truth, predicted, weights)},
                  {"f1", metrics::f1_score(truth, predicted, weights)},
                  {"matrix", metrics::confusion_matrix(truth, cast(predicted, DType::int32), 2, weights)}}};
}

class Ranking : public TableBench {
 protected:
  Metrics measure(const Array& scores, const Array& labels, const Array& weights, int batch, int ranks) {
    const Dataset rows =
        data::from_arrays({{"score", scores}, {"weight", weights}}, {{"label", labels}}).batch(batch);
    Estimator(ranking, fresh()).train(rows, {.steps = 1});
    Metrics first;
    on_ranks(ranks, latest(), [&](const RunConfig& config) {
      const Metrics metrics = Estimator(ranking, config).evaluate(rows);
      if (rank_of(*config.communicator) == 0) first = metrics;
    });
    return first;
  }
};

// The figures are those of scikit-learn, with sample_weight.
TEST_F(Ranking, AgreesWithScikitLearnOnAnyRanks) {
  const Array scores = floats({0.9, 0.4, 0.4, 0.7, 0.2, 0.6, 0.4, 0.1, 0.8, 0.3, 0.7});
  const Array labels = floats({1, 1, 0, 1, 0, 0, 1, 0, 0, 1, 0});
  const Array weights = floats({1, 2, 1, 0.5, 3, 1, 0, 1, 2, 1, 1});
  for (const int ranks : {1, 2, 3, 4}) {
    const Metrics metrics = measure(scores, labels, weights, 4, ranks);
    EXPECT_NEAR(metrics.at("auc"), 0.6234567901, 1e-9);
    EXPECT_NEAR(metrics.at("average_precision"), 0.5475289531, 1e-9);
    EXPECT_NEAR(metrics.at("accuracy"), 0.4814814815, 1e-9);
    EXPECT_NEAR(metrics.at("precision"), 0.2727272727, 1e-9);
    EXPECT_NEAR(metrics.at("recall"), 0.3333333333, 1e-9);
    EXPECT_NEAR(metrics.at("f1"), 0.3000000000, 1e-9);
    EXPECT_TRUE(mentions(to_json(metrics), {R"("matrix": [[5, 4], [3, 1.5]])"}));
  }
}

TEST_F(Ranking, PositivesOnOneRankAndNegativesOnTheOther) {
  const Array scores = floats({0.50003, 0.50001, 0.50005, 0.50002, 0.50000, 0.50004});
  for (const int ranks : {1, 2})
    EXPECT_EQ(
        measure(scores, floats({1, 1, 1, 0, 0, 0}), floats(std::vector<float>(6, 1)), 6, ranks).at("auc"),
        6.0 / 9);
}

TEST_F(Ranking, MoreScoresThanThresholdsGiveOneFigureForAnyBatch) {
  // Every third row is positive, and beats the 2k negatives before it.
  constexpr int kThirds = 190'000;
  std::vector<float> scores(3 * kThirds);
  std::vector<float> labels(scores.size());
  for (std::size_t row = 0; row < scores.size(); ++row) {
    scores[row] = static_cast<float>(row) - kThirds;
    labels[row] = row % 3 == 2 ? 1 : 0;
  }
  const Metric auc = metrics::auc(constant(0), constant(0));
  const auto area = [&](std::size_t batch) {
    std::vector<Array> totals;
    for (std::size_t first = 0; first < scores.size(); first += batch) {
      const auto part = [&](const std::vector<float>& all) {
        return Array({static_cast<std::int64_t>(batch)},
                     std::vector<double>(&all[first], &all[first] + batch));
      };
      auc.merge(totals,
                {part(scores), part(labels), Array({static_cast<std::int64_t>(batch)}, Numbers(batch, 1))});
    }
    EXPECT_LE(totals.front().size(), 3 << 19);
    return auc.result(totals);
  };
  const double whole = area(scores.size());
  EXPECT_NEAR(whole, (kThirds + 1.0) / (2 * kThirds), 1e-5);
  EXPECT_EQ(area(1000), whole);
}

}  // namespace
}  // namespace lockstep::test
