#include <algorithm>

#include "support/models.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

/// Its variables count the steps, and it predicts them.
ModelFn counting(const std::function<void(const Scope&)>& average) {
  return [=](const Scope& scope, const Features&, const Features&) {
    average(scope);
    const Tensor a = scope.in("a").variable("w", {}).value(), b = scope.in("b").variable("w", {}).value();
    return EstimatorSpec{
        .predictions = {{"a", broadcast_to(a, {Dim::batch()})}, {"b", broadcast_to(b, {Dim::batch()})}},
        .loss = -a - b,
        .optimizer = optimizers::sgd({.learning_rate = 1})};
  };
}

class WeightAverage : public Workspace {
 protected:
  Dataset rows_ = labelled_rows(4).batch(4);
};

TEST_F(WeightAverage, EvaluationAndPredictionUseTheAverageOfItsScope) {
  const Estimator estimator(
      counting([](const Scope& scope) { keep_average(scope.in("a"), {.decay = 0.5, .warm_up = false}); }),
      config_in(dir_ / "m"));
  estimator.train(rows_, {.steps = 2});
  EXPECT_EQ(estimator.train_and_evaluate(rows_, rows_, {.steps = 3}).at("loss"), -2.125 - 3);
  EXPECT_EQ(training_log(dir_ / "m").at("loss"), (Numbers{0, -2, -4}));
  EXPECT_EQ(read_variable(dir_ / "m", "averaged_a/w").at(0), 2.125);
  estimator.predictor().export_model(dir_ / "m.lockstep");
  const Predictions predictions = Predictor::load(dir_ / "m.lockstep", config_in("")).predict(rows_);
  EXPECT_EQ(predictions["a"].at(0), 2.125);
  EXPECT_EQ(predictions["b"].at(0), 3);
}

TEST_F(WeightAverage, TheDecayWarmsUp) {
  Trainer trainer(counting([](const Scope& scope) { keep_average(scope, {.decay = 0.3}); }), config_in(""),
                  rows_);
  double average = 0;
  for (int step = 0; step < 6; ++step) {
    trainer.step();
    const double decay = std::min(0.3, (1.0 + step) / (10 + step));
    average = decay * average + (1 - decay) * (step + 1);
    EXPECT_NEAR(trainer.predict(rows_)["b"].at(0), average, 1e-5);
  }
  EXPECT_EQ(detail::names_of(trainer.variables()),
            (Names{"a/w", "averaged/a/w", "averaged/b/w", "b/w", "optimizer/iterations"}));
}

TEST_F(WeightAverage, AWarmStartFromAModelWithoutOneFillsIt) {
  Estimator(counting([](const Scope&) {}), config_in(dir_ / "m")).train(rows_, {.steps = 5});
  RunConfig config = config_in("");
  config.warm_start_from.path = dir_ / "m";
  Trainer trainer(counting([](const Scope& scope) { keep_average(scope); }), config, rows_);
  EXPECT_EQ(trainer.predict(rows_)["a"].at(0), 5);
}

TEST_F(WeightAverage, MistakesAreRefused) {
  const auto refused = [&](const std::function<void(const Scope&)>& average, std::string_view fragment) {
    return rejects([&] { Trainer(counting(average), config_in(""), rows_); }, {"keep_average", fragment});
  };
  EXPECT_TRUE(refused([](const Scope& scope) { keep_average(scope.in("c")); }, "'c' holds no variable"));
  EXPECT_TRUE(refused([](const Scope& scope) { keep_average(scope, {.decay = 1}); }, "decay"));
  EXPECT_TRUE(
      refused([](const Scope& scope) { keep_average(scope), keep_average(scope.in("a")); }, "overlap"));
  EXPECT_TRUE(
      refused([](const Scope& scope) { scope.variable("early", {}), keep_average(scope); }, "'early'"));
}

TEST_F(WeightAverage, AJobKeepsOneOnAnyRanksAndRecalibratesIt) {
  const Names job = {"train", "dnn.yaml", "estimator.weight_average=0.9", "estimator.hidden_units=[600]",
                     "optimizer.type=muon"};
  const auto with = [&](const Names& more) {
    Names all = job;
    all.insert(all.end(), more.begin(), more.end());
    return all;
  };
  run(job);
  run(with({"model_dir=three"}), 3);
  EXPECT_TRUE(same_run(dir_ / "three", dir_ / "model", 4));

  run(with({"model_dir=recalibrated", "train.recalibrate=true"}));
  const Table plain = stored_variables(dir_ / "model", 4);
  for (const auto& [name, values] : stored_variables(dir_ / "recalibrated", 4)) {
    const bool is_served = name.starts_with("averaged/") && name.find("/moving_") != std::string::npos;
    EXPECT_EQ(values != plain.at(name), is_served) << name;
  }
}

TEST_F(WeightAverage, AJobOfLayersKeepsOne) {
  dir_.write("layers.yaml", R"(model_dir: model
estimator: {type: model, layers: [{type: flatten}, {type: dense, units: 1}], loss: mse, weight_average: 0.5}
optimizer: {type: sgd, learning_rate: 0.1}
data:
  train: {format: npy, features: x.npy, labels: y.npy}
train: {batch_size: 7, steps: 1}
)");
  run({"train", "layers.yaml"});
  const Table stored = stored_variables(dir_ / "model", 1);
  EXPECT_TRUE(near(stored.at("averaged/dense/bias"), {0.9 * stored.at("dense/bias").front()}));
}

}  // namespace
}  // namespace lockstep::test
