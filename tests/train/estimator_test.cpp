#include <cmath>

#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/vocabulary.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using detail::cat;

TEST(Classifier, TrainsTheSameWithUnevenAndEmptyShards) {
  const ScratchDir dir;
  const Dataset rows = labelled_rows(17).shuffle().batch(7);  // the last batch of an epoch has 3 rows
  classifier(config_in(dir / "1")).train(rows, {.steps = 7});
  EXPECT_NE(stored_variables(dir / "1", 7).at("dnn/hiddenlayer_1/batch_normalization/moving_mean"),
            Numbers(5));
  for (const int ranks : {2, 3, 5, 8}) {
    on_ranks(ranks, config_in(dir / cat(ranks)),
             [&](const RunConfig& config) { classifier(config).train(rows, {.steps = 7}); });
    EXPECT_TRUE(same_run(dir / cat(ranks), dir / "1", 7)) << ranks << " ranks";
  }
}

TEST(Classifier, TheSeedDecidesTheRun) {
  const ScratchDir dir;
  RunConfig other = config_in(dir / "b");
  ++other.seed;
  for (const RunConfig& config : {config_in(dir / "a"), other}) {
    classifier(config).train(labelled_rows(8).batch(8), {.steps = 1});
  }
  EXPECT_NE(training_log(dir / "a"), training_log(dir / "b"));
}

TEST(Classifier, TwoClassesHaveOneLogitAndAreLearned) {
  const ScratchDir dir;
  const Dataset rows =
      data::from_arrays({{"x", Array({4, 1}, std::vector<float>{-1, 1, -2, 3})}}, {{"label", cycle(4, 2)}});
  const DnnClassifier model({.optimizer = optimizers::sgd({.learning_rate = 1})}, config_in(dir / "m"));
  const Metrics metrics = model.train_and_evaluate(rows.batch(4), rows, {.steps = 20});
  const Predictions predictions = model.predict(rows);
  ASSERT_EQ(predictions["logits"].dims(), (Dims{4, 1}));
  EXPECT_EQ(numbers(predictions["class_ids"]), (Numbers{0, 1, 0, 1}));
  double loss = 0;
  for (int row = 0; row < 4; ++row) {
    const double p = 1 / (1 + std::exp(-predictions["logits"].at(row)));
    EXPECT_NEAR(predictions["logistic"].at(row), p, 1e-6);
    EXPECT_NEAR(predictions["probabilities"].at(2 * row), 1 - p, 1e-6);
    loss -= std::log(row % 2 == 1 ? p : 1 - p) / 4;
  }
  EXPECT_EQ(metrics.at("accuracy"), 1);
  EXPECT_NEAR(metrics.at("loss"), loss, 1e-6);
}

TEST(Predictor, TheStoredGraphPredictsAsTheModelFunctionDoes) {
  const ScratchDir dir;
  const DnnClassifier model = classifier(config_in(dir / "m"));
  model.train(labelled_rows(9).batch(4), {.steps = 3});
  Predictor predictor(config_in(dir / "m"));
  ASSERT_EQ(predictor.outputs(), (Names{"class_ids", "probabilities", "logits", "all_class_ids"}));
  const Predictions stored = predictor.predict(labelled_rows(9));
  const Predictions traced = model.predict(labelled_rows(9));
  for (const std::string& name : predictor.outputs()) EXPECT_EQ(stored[name], traced[name]) << name;
  EXPECT_TRUE(rejects([&] { predictor.predict(data::from_arrays({{"x", noise({2, 5})}})); }, {"[5]", "[4]"}));
  EXPECT_TRUE(rejects([&] { Predictor(config_in(dir / "none")).outputs(); }, {"no checkpoint"}));
}

/// Predicts its input, and has that as its loss in evaluation.
EstimatorSpec echo(const Scope& scope, const Features& features, const Features& /*labels*/) {
  const Tensor& x = features.only();
  const Metric total = {{sum(x)}, [](const std::vector<Array>& totals) { return totals[0].at(0); }};
  return {.predictions = {{"x", x}},
          .loss = scope.training() ? mean(x * scope.variable("w", {}).value()) : mean(x),
          .optimizer = optimizers::sgd(),
          .metrics = {{"total", total}}};
}

TEST(Estimator, EvaluatesAndPredictsEachRowOnceAndInOrder) {
  const ScratchDir dir;
  const Array powers({11}, std::vector<float>{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024});
  const Dataset rows = data::from_arrays({{"x", powers}}).shuffle().batch(4);
  Estimator(echo, config_in(dir / "m")).train(rows, {.steps = 2});
  for (const int ranks : {1, 2, 3, 5}) {
    on_ranks(ranks, config_in(dir / "m"), [&](const RunConfig& config) {
      const Estimator model(echo, config);
      const Metrics metrics = model.evaluate(rows);
      EXPECT_EQ(metrics.at("total"), 2047);
      EXPECT_NEAR(metrics.at("loss"), 2047.0 / 11, 1e-3);
      EXPECT_EQ(metrics.at("global_step"), 2);
      EXPECT_EQ(model.predict(rows)["x"], powers);
    });
  }
}

EstimatorSpec penalized(const Scope& scope, const Features& features, const Features& /*labels*/) {
  const Tensor& x = features.only();
  const Tensor hidden = layers::batch_norm(scope, layers::dense(scope, x, {.units = 5}));
  const Tensor score = layers::dense(scope, tanh(hidden), {.units = 1});
  if (!scope.training()) return {.predictions = {{"score", score}}};
  const Tensor slope = sqrt(sum(square(gradients(score, {x}).front()), {1}) + 1e-6);
  return {.loss = mean(square(slope - 1)), .optimizer = optimizers::sgd()};
}

TEST(Estimator, FeaturesKeepTheirOrderAndTextItsLengthInEveryMode) {
  const ScratchDir dir;
  const auto model_fn = [](const Scope& scope, const Features& features, const Features& /*labels*/) {
    const Tensor first = features.begin()->tensor;
    const Tensor width = full({Dim::batch()}, static_cast<double>(features["text"].dim(1).size()));
    return EstimatorSpec{.predictions = {{"first", first}, {"width", width}},
                         .loss = mean(width) + 0 * mean(layers::dense(scope, first, {.units = 1})),
                         .optimizer = optimizers::sgd(),
                         .metrics = {{"first", metrics::mean(first)}}};
  };
  const auto column = [](float value) {
    return data::from_arrays({{"x", Array({1, 1}, std::vector{value})}});
  };
  const auto text = [](const char* words) { return detail::from_texts("text", {words}); };
  const Dataset trained = detail::zip_columns({column(1), column(2), text("a b")}, {"p", "q", "text"});
  const Dataset swapped = detail::zip_columns({text("a b a b a"), column(2), column(1)}, {"text", "q", "p"});

  const Estimator estimator(model_fn, config_in(dir.path()));
  estimator.train(trained.batch(1), {.steps = 1});
  const double width = training_log(dir.path()).at("loss").front();
  EXPECT_EQ(estimator.evaluate(swapped).at("first"), 1);
  EXPECT_EQ(estimator.evaluate(swapped).at("loss"), width);
  EXPECT_EQ(estimator.predict(swapped)["first"].at(0), 1);
  EXPECT_EQ(estimator.predict(swapped)["width"].at(0), width);
}

TEST(Estimator, AGradientPenaltyTrainsTheSameOnThreeRanks) {
  const ScratchDir dir;
  for (const int ranks : {1, 3}) {
    on_ranks(ranks, config_in(dir / cat(ranks)), [](const RunConfig& config) {
      Estimator(penalized, config).train(labelled_rows(8).batch(8), {.steps = 5});
    });
  }
  EXPECT_TRUE(same_run(dir / "3", dir / "1", 5));
  const Numbers losses = training_log(dir / "1").at("loss");
  EXPECT_LT(losses.back(), losses.front());
}

TEST(Estimator, StepsOfOneBatchSizeCompileOnce) {
  const ScratchDir dir;
  RunConfig config = config_in(dir / "m");
  config.compiler.dump_dir = dir / "passes";
  // Each compilation writes the folder anew.
  Numbers compiled_by;
  const auto watch = after_step([&](const TrainContext& context) {
    if (std::filesystem::remove_all(dir / "passes") > 0) compiled_by.push_back(context.step());
  });
  classifier(config).train(labelled_rows(10).batch(4), {.steps = 12, .hooks = {watch}});
  EXPECT_EQ(compiled_by, (Numbers{1, 3}));
}

class Recorder final : public Hook {
 public:
  Recorder(std::string name, Names& events) : name_(std::move(name)), events_(events) {}
  void begin(TrainContext& context) override { events_.push_back(cat(name_, " begin ", context.step())); }
  void after_step(TrainContext& context) override { events_.push_back(cat(name_, ' ', context.step())); }
  void end(TrainContext& context) override { events_.push_back(cat(name_, " end ", context.step())); }

 private:
  std::string name_;
  Names& events_;
};

TEST(Hooks, RunInOrderAndNotForAFinishedJob) {
  const ScratchDir dir;
  Names events;
  const TrainOptions options{
      .steps = 2,
      .hooks = {std::make_shared<Recorder>("a", events), std::make_shared<Recorder>("b", events)}};
  for (int run = 0; run < 2; ++run)
    classifier(config_in(dir / "m")).train(labelled_rows(4).batch(4), options);
  EXPECT_EQ(events, (Names{"a begin 0", "b begin 0", "a 1", "b 1", "a 2", "b 2", "a end 2", "b end 2"}));
}

TEST(Hooks, OneRankStopsAllWithACheckpoint) {
  const ScratchDir dir;
  const auto stop = after_step([](TrainContext& context) {
    if (context.rank() == 2 && context.step() == 3) context.request_stop();
  });
  on_ranks(3, config_in(dir / "m"), [&](const RunConfig& config) {
    EXPECT_EQ(classifier(config).train(labelled_rows(8).batch(4), {.steps = 9, .hooks = {stop}}), 3);
  });
  EXPECT_EQ(names_in(dir / "m/checkpoints"), Names{"step-3"});
}

TEST(Hooks, AStopBeforeTheFirstStepLeavesAModelToEvaluateAndResume) {
  struct StopAtOnce final : Hook {
    void begin(TrainContext& context) override { context.request_stop(); }
  };
  const ScratchDir dir;
  const Dataset rows = labelled_rows(8).batch(4);
  const DnnClassifier model = classifier(config_in(dir / "m"));
  const TrainOptions options{.steps = 3, .hooks = {std::make_shared<StopAtOnce>()}};
  EXPECT_EQ(model.train_and_evaluate(rows, rows, options).at("global_step"), 0);
  model.train(rows, {.steps = 3});
  classifier(config_in(dir / "whole")).train(rows, {.steps = 3});
  EXPECT_TRUE(same_run(dir / "m", dir / "whole", 3));
}

TEST(Hooks, AnExceptionOnOneRankReachesAll) {
  const ScratchDir dir;
  const auto fault = after_step([](const TrainContext& context) {
    if (context.rank() == 1 && context.step() == 2) throw std::runtime_error("out of tea");
  });
  on_ranks(3, config_in(dir / "m"), [&](const RunConfig& config) {
    const auto train = [&] {
      classifier(config).train(labelled_rows(8).batch(4), {.steps = 9, .hooks = {fault}});
    };
    EXPECT_EQ(failure_of(train), "rank 1: out of tea");
  });
}

TEST(Explain, EachRankDoesItsShareWithNoFallback) {
  const ScratchDir dir;
  const Explanation explanation =
      classifier(config_in(dir / "m")).explain(labelled_rows(256).batch(256), {.ranks = 4});
  const Table report = json_numbers(explanation.json());
  EXPECT_TRUE(near(report.at("flops_per_rank"), Numbers(4, report.at("single_rank_flops")[0] / 4), 0.05));
  EXPECT_EQ(report.at("trainable_parameters"), Numbers{5 * 6 + 2 * 6 + 7 * 5 + 2 * 5 + 6 * 3});
  EXPECT_TRUE(mentions(explanation.text(), {"dnn/hiddenlayer_0", "dnn/logits", "Fallbacks: none"}));
  EXPECT_FALSE(std::filesystem::exists(dir / "m"));
}

TEST(Explain, ReportsTheGatherOfAnOpThatMixesRows) {
  const auto pairwise = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor y = layers::dense(scope, features.only(), {.units = 2});
    return EstimatorSpec{.loss = mean(square(matmul(y, y, false, true))), .optimizer = optimizers::sgd()};
  };
  const Explanation explanation =
      Estimator(pairwise, config_in("")).explain(labelled_rows(8).batch(8), {.ranks = 2});
  EXPECT_TRUE(mentions(explanation.json(), {R"("kind": "gather")", R"("op": "matmul")"}));
}

}  // namespace
}  // namespace lockstep::test
