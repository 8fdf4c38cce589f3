// Evaluation during training, the best checkpoint and early stopping.

#include "support/models.h"

namespace lockstep::test {
namespace {

namespace fs = std::filesystem;

/// Its one variable counts the steps, and it predicts that count. After step s its loss is scores[s].
ModelFn scripted(const std::vector<float>& scores) {
  return [=](const Scope& scope, const Features&, const Features&) {
    const Tensor count = scope.variable("count", {}).value();
    if (scope.training())
      return EstimatorSpec{.loss = -count, .optimizer = optimizers::sgd({.learning_rate = 1})};
    const Tensor score = gather(constant(Array({std::ssize(scores)}, scores)), cast(count, DType::int64));
    const Metric gain = metrics::mean(broadcast_to(-score, {Dim::batch()}));
    return EstimatorSpec{.predictions = {{"count", broadcast_to(count, {Dim::batch()})}},
                         .loss = score,
                         .metrics = {{"accuracy", gain}, {"flair", gain}}};
  };
}

class Monitoring : public testing::Test {
 protected:
  Estimator model() const { return {scripted(scores_), config_}; }
  /// The step whose metrics are returned.
  double train(std::int64_t steps, const EvalOptions& options) const {
    return model().train_and_evaluate(rows_, rows_, {.steps = steps}, options).at("global_step");
  }
  Table evaluations() const { return jsonl_numbers(dir_ / "m/metrics.jsonl", R"("eval")"); }
  Names checkpoints() const { return names_in(dir_ / "m/checkpoints"); }
  double served_step() const { return Predictor(config_).predict(rows_)["count"].at(0); }

  ScratchDir dir_;
  RunConfig config_ = config_in(dir_ / "m");
  Dataset rows_ = labelled_rows(5).batch(2);
  std::vector<float> scores_ = {9, 8, 7, 8, 5, 4.5, 5, 4.25, 6, 7, 1, 1, 1};
};

TEST_F(Monitoring, EvaluatesEveryFewStepsOrEpochsAndAtTheEnd) {
  EXPECT_EQ(train(5, {.every_steps = 2}), 5);
  EXPECT_EQ(train(12, {.every_epochs = 2}), 12);
  EXPECT_EQ(evaluations().at("step"), (Numbers{2, 4, 5, 6, 12}));
  EXPECT_EQ(evaluations().at("loss"), (Numbers{7, 5, 4.5, 5, 1}));
}

TEST_F(Monitoring, EvaluatingChangesNoBitOfTraining) {
  const Dataset rows = labelled_rows(19).shuffle().batch(4);
  classifier(config_in(dir_ / "plain"), optimizers::adam()).train(rows, {.steps = 8});
  classifier(config_, optimizers::adam()).train_and_evaluate(rows, rows, {.steps = 8}, {.every_steps = 3});
  EXPECT_TRUE(same_run(dir_ / "m", dir_ / "plain", 8));
}

TEST_F(Monitoring, TheBestCheckpointOutlivesPruningAndServes) {
  config_.checkpoint_every = config_.keep_checkpoints = 1;
  on_ranks(3, config_, [&](const RunConfig& config) {
    const Metrics best =
        Estimator(scripted(scores_), config)
            .train_and_evaluate(rows_, rows_, {.steps = 9}, {.every_steps = 1, .keep_best = true});
    EXPECT_EQ(best.at("loss"), 4.25);
  });
  EXPECT_EQ(checkpoints(), (Names{"step-7", "step-9"}));
  EXPECT_EQ(served_step(), 7);
  EXPECT_EQ(model().evaluate(rows_).at("global_step"), 7);
  EXPECT_EQ(train(9, {.every_steps = 1, .keep_best = true}), 7);

  EXPECT_EQ(train(11, {.every_steps = 1, .keep_best = true}), 10);  // it goes on from the newest
  EXPECT_EQ(training_log(dir_ / "m").at("step").size(), 11);
  EXPECT_EQ(checkpoints(), (Names{"step-10", "step-11"}));
}

TEST_F(Monitoring, WithoutAPeriodItLooksAfterEachEpochAndTheLastStep) {
  EXPECT_EQ(train(7, {.monitor = "accuracy", .keep_best = true}), 7);
  EXPECT_EQ(evaluations().at("step"), (Numbers{3, 6, 7}));
}

TEST_F(Monitoring, DamageIsRefusedAndTheEarlierBestIsStillThere) {
  config_.checkpoint_every = 1;
  config_.keep_checkpoints = 2;
  train(10, {.every_steps = 1, .keep_best = true});
  dir_.write("m/checkpoints/step-10/manifest.pb", "");
  EXPECT_TRUE(rejects([&] { served_step(); }, {"step-10", "damaged", "step-9"}));
  fs::remove_all(dir_ / "m/checkpoints/step-10");
  EXPECT_EQ(served_step(), 7);
  fs::remove(dir_ / "m/checkpoints/step-7/variables.safetensors");
  EXPECT_TRUE(rejects([&] { served_step(); }, {"step-7", "missing", "step-9"}));
}

TEST_F(Monitoring, EarlyStoppingCountsEvaluationsWithoutAGainOfMinDelta) {
  EXPECT_EQ(train(12, {.every_steps = 1, .early_stopping = {{.patience = 2, .min_delta = 0.5}}}), 6);
  EXPECT_EQ(train(12, {.every_steps = 1, .early_stopping = {{.patience = 2, .min_delta = 0.5}}}), 6);
  EXPECT_EQ(train(12, {.every_steps = 1, .early_stopping = {{.patience = 3, .min_delta = 0.5}}}), 12);
}

TEST_F(Monitoring, EarlyStoppingEndsAtTheSameStepWhereverTheRunWasCut) {
  const EvalOptions options{.every_steps = 2, .early_stopping = {{.patience = 2}}};
  for (int cut = 1; cut <= 8; ++cut) {
    fs::remove_all(dir_ / "m");
    train(cut, options);
    EXPECT_EQ(train(12, options), 8) << "cut at " << cut;
  }
}

TEST_F(Monitoring, TheBestCheckpointCompetesUnderAnotherMetric) {
  EXPECT_EQ(train(6, {.every_steps = 1, .keep_best = true}), 5);
  // Under its old score of 4.5, step 5 would beat every accuracy.
  EXPECT_EQ(train(8, {.every_steps = 1, .monitor = "accuracy", .keep_best = true}), 7);
  const EvalOptions by_flair{
      .every_steps = 1, .monitor = "flair", .goal = EvalOptions::Goal::minimize, .keep_best = true};
  EXPECT_EQ(train(10, by_flair), 9);
  EXPECT_EQ(
      train(12,
            {.every_steps = 1, .monitor = "loss", .goal = EvalOptions::Goal::maximize, .keep_best = true}),
      9);
}

TEST_F(Monitoring, AResumeOutlivesTheLossOfItsBestCheckpoint) {
  EXPECT_EQ(train(6, {.every_steps = 1, .keep_best = true}), 5);
  fs::remove_all(dir_ / "m/checkpoints/step-5");
  EXPECT_EQ(train(9, {.every_steps = 1, .keep_best = true}), 7);
  fs::remove_all(dir_ / "m/checkpoints/step-7");
  EXPECT_EQ(train(10, {}), 10);
}

TEST_F(Monitoring, BadOptionsShowBeforeTraining) {
  EXPECT_TRUE(
      rejects([&] { train(3, {.monitor = "acuracy", .keep_best = true}); }, {"'acuracy'", "accuracy"}));
  EXPECT_TRUE(rejects([&] { train(3, {.monitor = "flair", .keep_best = true}); }, {"'flair'", "goal"}));
  EXPECT_TRUE(rejects([&] { train(3, {.every_steps = 0}); }, {"every_steps", "found 0"}));
  EXPECT_FALSE(fs::exists(dir_ / "m"));
}

}  // namespace
}  // namespace lockstep::test
