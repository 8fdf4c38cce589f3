// What a user learns of a number that is not finite, and print() and check_numerics().

#include <limits>

#include "lockstep/detail/text.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using detail::cat;

/// 3 in the first step, and 0 in the fourth.
Tensor countdown(const Scope& scope) { return 3 - cast(scope.step(), DType::float32); }

using Culprit = std::function<Tensor(const Scope&, const Tensor&)>;

/// Three layers, of which the second has `culprit` as its activation.
ModelFn model_with(const Culprit& culprit, double rate = 1e-3) {
  return [=](const Scope& scope, const Features& features, const Features&) {
    const Tensor first = layers::dense(scope, features["x"], {.units = 100, .name = "first"});
    const auto activation = [&](const Tensor& y) { return culprit(scope, y); };
    const Tensor second =
        layers::dense(scope, first, {.units = 100, .activation = activation, .name = "second"});
    const Tensor y = layers::dense(scope, second, {.units = 1, .name = "last"});
    return EstimatorSpec{.predictions = {{"y", y}},
                         .loss = mean(square(y)),
                         .optimizer = optimizers::adam({.learning_rate = rate})};
  };
}

class Debugging : public testing::Test {
 protected:
  ~Debugging() override { set_log_handler({}); }

  /// The DivergenceError of 9 steps, which 1 rank and all of 3 must agree on. The models are in "1" and "3".
  std::string divergence(const ModelFn& model_fn, std::int64_t checkpoint_every = 1000) const {
    Names messages(4, "nothing was thrown");
    for (const int ranks : {1, 3}) {
      RunConfig shared = config_in(dir_ / "m");
      shared.checkpoint_every = checkpoint_every;
      shared.keep_checkpoints = 1;
      on_ranks(ranks, shared, [&](const RunConfig& config) {
        try {
          Estimator(model_fn, config).train(rows_, {.steps = 9});
        } catch (const DivergenceError& error) {
          messages[ranks / 3 + rank_of(*config.communicator)] = error.what();
        }
      });
      std::filesystem::rename(dir_ / "m", dir_ / cat(ranks));
    }
    EXPECT_EQ(messages, Names(4, messages.front()));
    return messages.front();
  }

  ScratchDir dir_;
  Dataset rows_ = labelled_rows(18).shuffle().batch(8);
};

/// Each step lowers `w` by 1. The loss is NaN from w = 494 on, and an id of 3 is out of range.
EstimatorSpec descent(const Scope& scope, const Features& features, const Features&) {
  const Tensor w = scope.variable("w", {}).value();
  const Tensor looked_up = sum(gather(full({3}, 0), features["id"] * 1));
  const Tensor cliff = check_numerics(stop_gradient(0 * log(abs(w - 494))), "cliff");
  return {.predictions = {{"y", features["id"]}},
          .loss = w + looked_up + cliff,
          .optimizer = optimizers::sgd({.learning_rate = 1})};
}

Dataset one_id(std::int32_t id) { return data::from_arrays({{"id", Array({1}, std::vector{id})}}).batch(1); }

TEST_F(Debugging, AReplayStartsFromWeightsThatWereSavedAtStep0) {
  Trainer trainer(descent, {.quiet = true}, one_id(0));
  trainer.set_variable("w", Array({}, std::vector{500.F}));
  trainer.save(dir_ / "m");
  EXPECT_THROW(Estimator(descent, config_in(dir_ / "m")).train(one_id(0), {.steps = 9}), DivergenceError);
  EXPECT_EQ(read_variable(dir_ / "m", "w").at(0), 494);
}

TEST_F(Debugging, ATrainerUndoesAStepThatItRejects) {
  Trainer trainer(descent, {.quiet = true}, one_id(0));
  trainer.set_variable("w", Array({}, std::vector{497.F}));
  trainer.step();
  EXPECT_THROW(trainer.step(one_id(3)), InputError);
  EXPECT_EQ(trainer.steps_done(), 1);
  EXPECT_EQ(trainer.variable("w").at(0), 496);
  trainer.step();
  trainer.step();
  EXPECT_THROW(trainer.step(), DivergenceError);
  EXPECT_EQ(trainer.steps_done(), 3);
  EXPECT_EQ(trainer.gradients(one_id(0))["w"].at(0), 1);
}

TEST_F(Debugging, AProbeInALoopIsRefused) {
  const ModelFn looping = model_with([](const Scope&, const Tensor& y) {
    return scan({y}, {expand_dims(y, 1)},
                [](const Tensors& state, const Tensors& slices) {
                  return ScanResult{{print(state[0] * slices[0], "inner")}};
                })
        .state[0];
  });
  EXPECT_TRUE(
      rejects([&] { Trainer(looping, {.quiet = true}, rows_).step(); }, {"'inner' is inside a loop"}));
}

TEST_F(Debugging, TheFirstBadOpIsNamedAndTheLastGoodStepIsSaved) {
  const ModelFn model_fn =
      model_with([](const Scope& scope, const Tensor& y) { return y * log(0 * y + countdown(scope) - 0.5); });
  EXPECT_TRUE(mentions(
      divergence(model_fn),
      {"at step 4", "'log' in the layer 'second' made NaN in the forward pass", "checkpoints/step-3"}));
  Estimator(model_fn, config_in(dir_ / "healthy")).train(rows_, {.steps = 3});
  for (const char* ranks : {"1", "3"}) EXPECT_TRUE(same_run(dir_ / ranks, dir_ / "healthy", 3));

  // The checkpoint has the right place in the data too.
  const ModelFn mended = model_with([](const Scope&, const Tensor& y) { return y; });
  for (const char* model : {"3", "healthy"})
    Estimator(mended, config_in(dir_ / model)).train(rows_, {.steps = 6});
  EXPECT_TRUE(same_run(dir_ / "3", dir_ / "healthy", 6));
}

TEST_F(Debugging, ABadGradientIsNamedByItsForwardOpAndNoCheckpointIsPushedOut) {
  const ModelFn model_fn =
      model_with([](const Scope& scope, const Tensor& y) { return sqrt(square(y) * countdown(scope)); });
  EXPECT_TRUE(
      mentions(divergence(model_fn, 2),
               {"in step 4, the gradient of 'sqrt' in the layer 'second' made", "in the backward pass"}));
  EXPECT_EQ(names_in(dir_ / "3/checkpoints"), (Names{"step-2", "step-3"}));
  Estimator(model_fn, config_in(dir_ / "healthy")).train(rows_, {.steps = 3});
  EXPECT_EQ(stored_variables(dir_ / "3", 3), stored_variables(dir_ / "healthy", 3));
}

TEST_F(Debugging, HarmlessInfinitiesAndNansAreNotBlamed) {
  const ModelFn model_fn = model_with([](const Scope& scope, const Tensor& y) {
    const Tensor unselected = select(less(y, 1e9), y, stop_gradient(log(-1 - square(y))));
    Array mask(DType::float32, {100});
    mask.set(0, -std::numeric_limits<double>::infinity());
    return softmax(unselected + constant(mask) + exp(select(less(countdown(scope), 1), constant(100), 0)));
  });
  EXPECT_TRUE(mentions(divergence(model_fn),
                       {"'exp' in the layer 'second' made an infinity", "from which", "made NaN"}));
}

TEST_F(Debugging, ExplodedWeightsAreNoPlaceToResumeFrom) {
  EXPECT_TRUE(mentions(divergence(model_with([](const Scope&, const Tensor& y) { return y; }, 1e20)),
                       {"'matmul' in the layer 'second'", "Step 1 is not saved either"}));
  EXPECT_EQ(names_in(dir_ / "1/checkpoints"), Names{});
}

TEST_F(Debugging, ALazyPhaseIsReplayedOnItsOwnSteps) {
  const auto model_fn = [](const Scope& scope, const Features&, const Features&) {
    const Variable w = scope.variable("w", {});
    const Optimizer sgd = optimizers::sgd();
    return EstimatorSpec{.phases = {{"main", [=] { return square(w.value() - 1); }, sgd},
                                    {.name = "lazy",
                                     .loss = [=] { return w.value() * sqrt(countdown(scope)); },
                                     .optimizer = sgd,
                                     .every = 6}}};
  };
  EXPECT_TRUE(
      mentions(divergence(model_fn), {"the lazy_loss is", "in step 7, 'sqrt' outside any layer", "step-6"}));
}

TEST_F(Debugging, AReplayFollowsAPartitionedTableAndALoop) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor ids = cast(features["x"] * 49, DType::int32);
    const Tensor words = layers::embedding(scope.partitioned(), ids, {.input_dim = 50, .output_dim = 4});
    const Tensor y = layers::lstm(scope, words / countdown(scope), {.units = 3}).output;
    return EstimatorSpec{.loss = mean(square(y)), .optimizer = optimizers::adagrad({.global_clipnorm = 1})};
  };
  EXPECT_TRUE(
      mentions(divergence(model_fn), {"'divide' after the layer 'embedding' made an infinity", "step-3"}));
  EXPECT_EQ(stored_variables(dir_ / "3", 3), stored_variables(dir_ / "1", 3));
}

TEST_F(Debugging, CheckNumericsStopsAStepThatWouldHideTheNumber) {
  const ModelFn model_fn = model_with([](const Scope& scope, const Tensor& y) {
    const Tensor ratio = check_numerics(stop_gradient(y) / countdown(scope), "ratio");
    return y + cast(greater(ratio, 0), DType::float32);
  });
  EXPECT_TRUE(mentions(divergence(model_fn), {"check_numerics found an infinity in 'ratio' at step 4",
                                              "'divide' in the layer 'second'", "step-3"}));
}

TEST_F(Debugging, AStoredModelKeepsItsChecks) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor y = relu(check_numerics(log(features["x"]), "logarithm")) * scope.variable("w", {}).value();
    return EstimatorSpec{.predictions = {{"y", y}}, .loss = mean(y), .optimizer = optimizers::sgd()};
  };
  const auto rows = [](float last) {
    return data::from_arrays({{"x", Array({3}, std::vector<float>{1, 2, last})}}).batch(3);
  };
  Estimator(model_fn, config_in(dir_ / "m")).train(rows(3), {.steps = 1});
  on_ranks(2, config_in(dir_ / "m"), [&](const RunConfig& config) {
    const Predictor predictor(config);
    EXPECT_TRUE(mentions(failure_of([&] { predictor.predict(rows(-1)); }), {"NaN in 'logarithm'"}));
    EXPECT_EQ(predictor.predict(rows(1))["y"].at(2), 0);
  });
}

TEST_F(Debugging, PrintShowsTheGlobalBatchOncePerStepAndPassesGradientsOn) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor w = scope.variable("w", {}).value();
    const Tensor y =
        recompute(scope, [&](const Scope&) { return square(print(features["x"] + print(w, "w"), "sum")); });
    return EstimatorSpec{.loss = sum(y),
                         .optimizer = optimizers::sgd({.learning_rate = 0.5}),
                         .summaries = {{"y", Summary::histogram(y)}}};
  };
  const Dataset rows =
      data::from_arrays({{"x", Array({9}, std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, -27})}});
  Names lines;
  set_log_handler([&](LogLevel, std::string_view line) { lines.emplace_back(line); });
  RunConfig shared = config_in(dir_ / "m");
  shared.grain = 3;
  on_ranks(3, shared,
           [&](const RunConfig& config) { Estimator(model_fn, config).train(rows.batch(9), {.steps = 2}); });
  EXPECT_EQ(lines,
            (Names{"w: float32 [] = 0", "sum: float32 [9] = 1 2 3 4 5 6 7 8 ...; min -27, mean 1, max 8",
                   "w: float32 [] = -9",
                   "sum: float32 [9] = -8 -7 -6 -5 -4 -3 -2 -1 ...; min -36, mean -8, max -1"}));
}

}  // namespace
}  // namespace lockstep::test
