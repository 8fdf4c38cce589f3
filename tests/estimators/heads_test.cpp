#include <cmath>
#include <numeric>

#include "support/table_bench.h"

namespace lockstep::test {
namespace {

using Heads = TableBench;

/// `kind` follows x, `big` and `tags` follow z, and `price` both. The first rows weigh nothing.
std::string shop(int rows) {
  const Array random = noise({rows, 2});
  std::string text = "x,z,shelf,w,kind,big,tags,price\n";
  for (int row = 0; row < rows; ++row) {
    const double x = random.at(2 * row);
    const double z = random.at(2 * row + 1);
    text += cat(x, ',', z, ",s", row % 5, ',', row < 4 ? 0 : 1 + row % 3, ',',
                x < 0.3   ? "low"
                : x < 0.7 ? "mid"
                          : "high",
                ',', z > 0.5 ? "yes" : "no", ',',
                z > 0.5   ? x > 0.5 ? "b|a" : "b"
                : x > 0.5 ? "a"
                          : "",
                ',', 4e9 + 1e6 * (x - 2 * z), '\n');
  }
  return text;
}

std::vector<FeatureColumn> shop_columns() {
  return {columns::numeric("x", {.standardize = true}), columns::numeric("z", {.standardize = true}),
          columns::embedding("shelf", {.dimension = 2})};
}

std::shared_ptr<const Head> four_heads(LossReduction reduction = LossReduction::sum_over_batch_size) {
  return heads::multi(
      {heads::multi_class(
           {.label = "kind", .weight_column = "w", .loss_reduction = reduction, .name = "kind"}),
       heads::binary({.label = "big", .name = "big"}),
       heads::multi_label({.label = {"tags"}, .name = "tags"}),
       heads::regression({.label = {"price"}, .name = "price"})},
      {1, 2, 1, 0.5});
}

Names names_of(const Metrics& metrics) {
  Names names;
  for (const auto& [name, value] : metrics) names.push_back(name);
  return names;
}

TEST_F(Heads, ABinaryClassifierHasTensorFlowsMetricsAndWeighsRowsAndClasses) {
  const Dataset rows = table("x,w,y\n-2,1,no\n1,3,yes\n-1,2,yes\n5,9,\n2,0.5,no\n");
  const DnnClassifier model({.feature_columns = {columns::numeric("x")},
                             .label = "y",
                             .weight_column = "w",
                             .class_weights = {{"yes", 4}}},
                            fresh());
  Metrics metrics;
  EXPECT_TRUE(mentions(log_of([&] { metrics = model.train_and_evaluate(rows, rows, {.steps = 2}); }),
                       {"1 of 5 (20%) labels are missing"}));
  EXPECT_EQ(names_of(metrics),
            (Names{"accuracy", "accuracy_baseline", "auc", "auc_precision_recall", "average_loss",
                   "global_step", "label/mean", "loss", "precision", "prediction/mean", "recall"}));
  const Predictions predictions = model.predict(rows);
  const Array& p = predictions["logistic"];
  const double of_no = -std::log(1 - p.at(0)) - 0.5 * std::log(1 - p.at(4));
  const double of_yes = -3 * std::log(p.at(1)) - 2 * std::log(p.at(2));
  EXPECT_NEAR(metrics.at("average_loss"), (of_no + of_yes) / 6.5, 1e-5);
  EXPECT_NEAR(metrics.at("loss"), (of_no + 4 * of_yes) / 5, 1e-5);
  EXPECT_NEAR(metrics.at("prediction/mean"), (p.at(0) + 3 * p.at(1) + 2 * p.at(2) + 0.5 * p.at(4)) / 6.5,
              1e-6);
  EXPECT_NEAR(metrics.at("accuracy_baseline"), 5 / 6.5, 1e-9);
  EXPECT_EQ(numbers(metrics.arrays.at("per_class_support")), (Numbers{1.5, 5}));
  EXPECT_EQ(predictions.all_classes.at(""), (Names{"no", "yes"}));
  EXPECT_EQ(predictions.classes()[1], p.at(1) > 0.5 ? "yes" : "no");
}

TEST_F(Heads, EachRowIsInTheConfusionMatrixOnceOnAnyRanks) {
  const Dataset rows = labelled_rows(11).batch(4);
  classifier(fresh()).train(rows, {.steps = 3});
  const Array predicted = Predictor(latest()).predict(rows)["class_ids"];
  Numbers expected(9);
  for (int row = 0; row < 11; ++row) ++expected[3 * (row % 3) + static_cast<int>(predicted.at(row))];
  for (const int ranks : {1, 2, 3, 4}) {
    on_ranks(ranks, latest(), [&](const RunConfig& config) {
      const Metrics metrics = classifier(config).evaluate(rows);
      EXPECT_EQ(numbers(metrics.arrays.at("confusion_matrix")), expected);
      EXPECT_EQ(numbers(metrics.arrays.at("per_class_support")), (Numbers{4, 4, 3}));
      EXPECT_EQ(numbers(metrics.arrays.at("per_class_recall")),
                (Numbers{expected[0] / 4, expected[4] / 4, expected[8] / 3}));
    });
  }
}

TEST_F(Heads, TheLossOfSeveralIsTheirWeightedSumAtAnyBatchSize) {
  const Dataset rows = table(shop(13));
  const DnnEstimator model({.head = four_heads(LossReduction::mean_with_sample_weight),
                            .hidden_units = {4},
                            .feature_columns = shop_columns()},
                           fresh());
  model.train(rows.batch(8), {.steps = 2});
  for (const int batch : {1, 5, 13}) {
    const Metrics m = model.evaluate(rows.batch(batch));
    EXPECT_NEAR(m.at("loss"),
                m.at("loss/kind") + 2 * m.at("loss/big") + m.at("loss/tags") + m.at("loss/price") / 2, 1e-6)
        << "batch " << batch;
  }
}

TEST_F(Heads, RowsOfNoWeightOnOneRankTrainAsOnOneRank) {
  const Dataset rows = table(shop(13)).batch(8);
  for (const LossReduction reduction :
       {LossReduction::sum_over_batch_size, LossReduction::mean_with_sample_weight}) {
    const auto train = [&](const RunConfig& config) {
      DnnEstimator({.head = four_heads(reduction),
                    .hidden_units = {4},
                    .feature_columns = shop_columns(),
                    .input_layer_partitioner = true},
                   config)
          .train(rows, {.steps = 4});
    };
    const RunConfig one = fresh();
    train(one);
    for (const int ranks : {2, 3}) {
      on_ranks(ranks, fresh(), train);
      EXPECT_TRUE(same_run(latest().model_dir, one.model_dir, 4)) << ranks << " ranks";
    }
  }
}

TEST_F(Heads, SeveralLearnTogetherAndPredictWithoutTheirCode) {
  const Dataset rows = table(shop(64));
  const Metrics metrics = DnnEstimator({.head = four_heads(),
                                        .hidden_units = {24},
                                        .feature_columns = shop_columns(),
                                        .optimizer = optimizers::adam({.learning_rate = 0.03})},
                                       fresh())
                              .train_and_evaluate(rows, rows, {.steps = 100});
  for (const char* name : {"accuracy/kind", "auc/big", "auc/tags", "r2_score/price"})
    EXPECT_GT(metrics.at(name), 0.95) << name;
  EXPECT_NEAR(metrics.at("loss") / (0.5 * metrics.at("average_loss/price")), 1, 1e-4);
  EXPECT_EQ(metrics.class_names.at("classes/kind"), (Names{"high", "low", "mid"}));

  const Predictions predictions = Predictor(latest()).predict(table("shelf,z,x\ns1,0.9,0.9\ns2,0.1,0.1\n"));
  EXPECT_EQ(predictions.classes("kind"), (Names{"high", "low"}));
  EXPECT_EQ(predictions.classes("big"), (Names{"yes", "no"}));
  EXPECT_EQ(predictions.classes("tags"), (Names{"a|b", ""}));
  EXPECT_NEAR(predictions["price/predictions"].at(0), 4e9 - 0.9e6, 2e5);
}

TEST_F(Heads, HeadWeightsScaleTheLosses) {
  const Dataset rows = table("x,a,b,c\n1,0,1,p\n2,1,1,q\n3,1,0,q\n");
  const auto head =
      heads::multi({heads::multi_label({.label = {"a", "b"}, .name = "flags"}),
                    heads::binary({.label = "c", .loss_reduction = LossReduction::sum, .name = "c"})},
                   {3, 0.25});
  const DnnEstimator model({.head = head, .feature_columns = {columns::numeric("x")}}, fresh());
  const Metrics metrics = model.train_and_evaluate(rows, rows, {.steps = 1});
  const Array p = model.predict(rows)["flags/probabilities"];
  const double flags = -std::log((1 - p.at(0)) * p.at(1) * p.at(2) * p.at(3) * p.at(4) * (1 - p.at(5))) / 6;
  EXPECT_NEAR(metrics.at("loss"), 3 * flags + 0.25 * 3 * metrics.at("average_loss/c"), 1e-5);
  EXPECT_EQ(metrics.class_names.at("classes/flags"), (Names{"a", "b"}));
}

TEST_F(Heads, ARegressorTrainsAlikeAtAnyScaleAndReportsInTheLabelsUnits) {
  const Numbers labels = {1, 4, 2, 9};
  Numbers unit_predictions;
  for (const double scale : {1.0, 1e8}) {
    std::string text = "x,y\n7,\n";
    for (int row = 0; row < 4; ++row) text += cat(row, ',', labels[row] * scale, '\n');
    const Dataset rows = table(text);
    const DnnRegressor model({.feature_columns = {columns::numeric("x")}, .label = {"y"}}, fresh());
    const Metrics metrics = model.train_and_evaluate(rows, rows, {.steps = 5});
    Numbers predictions = numbers(model.predict(rows)["predictions"]);
    for (double& value : predictions) value /= scale;
    if (unit_predictions.empty()) unit_predictions = predictions;
    EXPECT_TRUE(near(predictions, unit_predictions));
    double squares = 0;
    for (int row = 0; row < 4; ++row) squares += std::pow(predictions[row + 1] - labels[row], 2);
    EXPECT_TRUE(near(Numbers{metrics.at("average_loss") / scale / scale, metrics.at("loss") / scale / scale,
                             metrics.at("label/mean") / scale, metrics.at("r2_score")},
                     Numbers{squares / 4, squares / 5, 4, 1 - squares / 38}));
  }
}

TEST_F(Heads, ALabelThatIsNoClassIsALocatedError) {
  const auto train = [&](DnnClassifierOptions options, const char* text, const char* other = nullptr) {
    options.label = "y";
    options.feature_columns = {columns::numeric("x")};
    return DnnClassifier(options, fresh())
        .train_and_evaluate(table(text), table(other ? other : text), {.steps = 1});
  };
  const char* from_one = "x,y\n0,1\n1,2\n2,3\n";
  EXPECT_TRUE(
      rejects([&] { train({.n_classes = 3}, from_one); }, {".csv", "line 4", "'y'", "'3'", "0 to 2"}));
  EXPECT_EQ(train({}, "x,y\n0,10\n1,9\n2,9.0\n").class_names.at("classes"), (Names{"9", "10"}));
  EXPECT_TRUE(rejects([&] { train({}, "x,y\n0,yes\n1,no\n", "x,y\n0,no\n1,yes.\n"); },
                      {"line 3", "'yes.'", "did you mean 'yes'"}));
  EXPECT_FALSE(std::filesystem::exists(latest().model_dir / "checkpoints"));
  EXPECT_TRUE(rejects([&] { train({.label_vocabulary = {"2", "1"}}, from_one); }, {"line 4", "'3'"}));
  EXPECT_TRUE(rejects([&] { train({}, "x,y\n0,a\n1,a\n"); }, {"'y'", "two classes"}));
  EXPECT_TRUE(rejects([&] { train({.class_weights = {{"4", 2}}}, from_one); }, {"class_weights", "'4'"}));
  EXPECT_TRUE(rejects([&] { train({.weight_column = "x"}, "x,y\n1,a\n-1,b\n"); }, {"line 3", "weight"}));
  EXPECT_TRUE(
      rejects([&] { DnnClassifier({}, fresh()).train(table(from_one), {.steps = 1}); }, {"`label`", "x, y"}));
}

}  // namespace
}  // namespace lockstep::test
