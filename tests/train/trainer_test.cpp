#include "lockstep/detail/text.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using detail::cat;

Dataset line_points(const std::vector<float>& x, const std::vector<float>& y) {
  const Dims dims = {std::ssize(x), 1};
  return data::from_arrays({{"x", Array(dims, x)}}, {{"y", Array(dims, y)}});
}

EstimatorSpec line(const Scope& scope, const Features& features, const Features& labels) {
  const Tensor y = layers::dense(scope, features["x"], {.units = 1});
  if (scope.mode() == Mode::predict) return {.predictions = {{"y", y}}};
  return {.loss = mean(square(y - labels.only())), .optimizer = optimizers::sgd({.learning_rate = 0.125})};
}

Table variables_of(const Trainer& trainer) {
  Table values;
  for (const VariableInfo& variable : trainer.variables())
    values[variable.name] = numbers(trainer.variable(variable.name));
  return values;
}

class InMemory : public testing::Test {
 protected:
  ScratchDir dir_;
  RunConfig config_ = config_in("");
  Dataset points_ = line_points({1, 3}, {0, 2});
};

TEST_F(InMemory, AStepAndItsGradientsAreThoseByHand) {
  for (const int ranks : {1, 3}) {
    on_ranks(ranks, config_, [&](const RunConfig& config) {
      Trainer trainer(line, config, points_);
      trainer.set_variables(
          {{"dense/kernel", Array({1, 1}, Numbers{2})}, {"dense/bias", Array({1}, Numbers{-1})}});
      EXPECT_EQ(numbers(trainer.predict(points_.batch(1))["y"]), (Numbers{1, 5}));
      EXPECT_EQ(trainer.evaluate(points_).at("loss"), 5);
      const Gradients found = trainer.gradients(points_);
      EXPECT_EQ(found.loss, 5);
      EXPECT_EQ(numbers(found["dense/kernel"]), Numbers{10});
      EXPECT_EQ(numbers(found["dense/bias"]), Numbers{4});
      EXPECT_EQ(trainer.steps_done(), 0);
      EXPECT_EQ(trainer.step(points_).at("loss"), 5);
      EXPECT_EQ(numbers(trainer.predict(points_)["y"]), (Numbers{-0.75, 0.75}));
    });
  }
}

TEST_F(InMemory, StepsHaveTheBitsOfAnEstimatorOnAnyRanks) {
  const Dataset rows = labelled_rows(19).shuffle().batch(8);
  const Optimizer adam = optimizers::adam({.learning_rate = 0.05});
  classifier(config_in(dir_ / "m"), adam).train(rows, {.steps = 7});
  for (const int ranks : {1, 3}) {
    on_ranks(ranks, config_, [&](const RunConfig& config) {
      Trainer trainer(classifier(config, adam), rows);
      Numbers losses(5);
      for (double& loss : losses) loss = trainer.step().at("loss");
      trainer.save(dir_ / cat(ranks));
      for (int step = 5; step < 7; ++step) losses.push_back(trainer.step().at("loss"));
      EXPECT_EQ(losses, training_log(dir_ / "m").at("loss"));
      EXPECT_EQ(variables_of(trainer), stored_variables(dir_ / "m", 7));
      EXPECT_EQ(to_json(trainer.evaluate(rows)),
                to_json(classifier(config_in(dir_ / "m"), adam).evaluate(rows)));
      EXPECT_EQ(trainer.predict(rows)["logits"], Predictor(config_in(dir_ / "m")).predict(rows)["logits"]);
    });
    classifier(config_in(dir_ / cat(ranks)), adam).train(rows, {.steps = 7});
    EXPECT_EQ(read_variables(dir_ / cat(ranks)), read_variables(dir_ / "m"));
  }
}

TEST_F(InMemory, OwnBatchesGiveTheSameBits) {
  const Dataset all = line_points({1, 3, 0.3F, -2, 0.7F}, {0, 2, 1, 0.1F, 4}).batch(3);
  Estimator(line, config_in(dir_ / "m")).train(all, {.steps = 2});
  on_ranks(2, config_, [&](const RunConfig& config) {
    Trainer trainer(line, config, all);
    trainer.step(line_points({1, 3, 0.3F}, {0, 2, 1}));
    trainer.step(line_points({-2, 0.7F}, {0.1F, 4}));
    EXPECT_EQ(trainer.variables(), list_variables(dir_ / "m"));
    EXPECT_EQ(trainer.variable("dense/kernel"), read_variable(dir_ / "m", "dense/kernel"));
  });
}

TEST_F(InMemory, APredictorIsACopyThatTakesSeedsAndInputsOfItsOwn) {
  const auto model_fn = [](const Scope& scope, const Features&, const Features&) -> EstimatorSpec {
    const Tensor w = scope.variable("w", {}).value();
    if (scope.training()) return {.loss = -w, .optimizer = optimizers::sgd({.learning_rate = 1})};
    return {.predictions = {{"y", w * prediction_input(scope, "z")},
                            {"noise", random_normal(scope.random(), {Dim::batch()})}}};
  };
  const Dataset z = data::from_arrays({{"z", Array({2}, std::vector<float>{1, 10})}});
  on_ranks(2, config_, [&](const RunConfig& config) {
    Trainer trainer(model_fn, config, points_);
    trainer.step();
    const Predictor early = trainer.predictor();
    EXPECT_NE(trainer.predict(z, {.seed = 1})["noise"], trainer.predict(z, {.seed = 2})["noise"]);
    trainer.step();
    EXPECT_EQ(numbers(trainer.predict(z)["y"]), (Numbers{2, 20}));
    trainer.set_variable("w", Array({}, Numbers{7}));
    EXPECT_EQ(numbers(trainer.predict(z)["y"]), (Numbers{7, 70}));
    early.export_model(dir_ / "early.lockstep");
  });
  EXPECT_EQ(numbers(Predictor::load(dir_ / "early.lockstep", config_).predict(z)["y"]), (Numbers{1, 10}));
}

TEST_F(InMemory, APhasesGradientsFollowTheEarlierUpdates) {
  const auto model_fn = [](const Scope& scope, const Features&, const Features&) {
    const Variable a = scope.variable("a", {}), b = scope.variable("b", {});
    const Optimizer by_one = optimizers::sgd({.learning_rate = 1});
    return EstimatorSpec{.phases = {{"first", [=] { return -3 * a.value(); }, by_one, "a"},
                                    {"second", [=] { return a.value() * b.value(); }, by_one, "b"}}};
  };
  Trainer trainer(model_fn, config_, points_);
  EXPECT_EQ(numbers(trainer.gradients(points_, "second")["b"]), Numbers{3});
  EXPECT_EQ(trainer.variable("a").at(0), 0);
  EXPECT_TRUE(rejects([&] { trainer.gradients(points_); }, {"first, second"}));
  EXPECT_TRUE(rejects([&] { trainer.gradients(points_, "first")["b"]; }, {"no gradient for 'b'"}));
}

TEST_F(InMemory, APartitionedTableIsReadAndSetWhole) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor table = scope.partitioned().variable("table", {5, 1}).value();
    return EstimatorSpec{.loss = sum(gather(table, features.only())),
                         .optimizer = optimizers::sgd({.learning_rate = 1})};
  };
  const Dataset ids = data::from_arrays({{"id", Array({3}, std::vector<std::int32_t>{4, 0, 4})}});
  on_ranks(3, config_, [&](const RunConfig& config) {
    Trainer trainer(model_fn, config, ids);
    trainer.set_variable("table", Array({5, 1}, Numbers{1, 2, 3, 4, 5}));
    EXPECT_EQ(numbers(trainer.gradients(ids)["table"]), (Numbers{1, 0, 0, 0, 2}));
    EXPECT_EQ(trainer.step().at("loss"), 11);
    EXPECT_EQ(numbers(trainer.variable("table")), (Numbers{0, 2, 3, 4, 3}));
  });
}

TEST_F(InMemory, BadInputIsRefusedAndChangesNothing) {
  EXPECT_TRUE(
      rejects([&] { Trainer(line, config_in(dir_ / "m"), points_); }, {"model_dir", "warm_start_from"}));
  Trainer trainer(line, config_, points_);
  const Table before = variables_of(trainer);
  const Array one({1}, Numbers{1});
  EXPECT_TRUE(rejects([&] { trainer.variable("dense/kernl"); }, {"'dense/kernl'", "dense/kernel"}));
  EXPECT_TRUE(rejects([&] { trainer.set_variables({{"dense/bias", one}, {"dense/kernel", one}}); },
                      {"'dense/kernel'", "[1, 1]"}));
  EXPECT_TRUE(
      rejects([&] { trainer.set_variable("dense/bias", Array({1}, Numbers{1e300})); }, {"not finite"}));
  EXPECT_TRUE(
      rejects([&] { trainer.step(data::from_arrays({{"x", noise({2, 1})}})); }, {"lacks the label 'y'"}));
  EXPECT_TRUE(
      rejects([&] { trainer.step(data::from_arrays({{"x", noise({2, 1})}}, {{"y", noise({2, 3})}})); },
              {"'y'", "[3]"}));
  EXPECT_TRUE(rejects(
      [&] { trainer.step(data::from_arrays({{"x", noise({2, 2})}}, {{"y", noise({2, 1})}})); }, {"'x'"}));
  EXPECT_EQ(variables_of(trainer), before);
  EXPECT_EQ(trainer.steps_done(), 0);

  Estimator(line, config_in(dir_ / "m")).train(points_.batch(2), {.steps = 1});
  EXPECT_TRUE(rejects([&] { trainer.save(dir_ / "m"); }, {"another run"}));
  EXPECT_TRUE(rejects([&] { read_variable(dir_ / "m", "bias"); }, {"'bias'", "dense/bias"}));
}

TEST_F(InMemory, AfterABadBatchTheTrainerGoesOnFromItsLastGoodStep) {
  constexpr int kSteps = 260;  // past a renewal of the copy of the variables
  Trainer unharmed(line, config_, points_);
  for (int step = 0; step < kSteps; ++step) unharmed.step();
  on_ranks(2, config_, [&](const RunConfig& config) {
    Trainer trainer(line, config, points_);
    for (int step = 0; step < kSteps; ++step) {
      if (step == 3 || step == kSteps - 1) {
        EXPECT_TRUE(mentions(failure_of([&] { trainer.step(line_points({1, 1e30F}, {0, 0})); }),
                             {"the loss is inf", "after the layer 'dense'", cat("back at step ", step)}));
      }
      trainer.step();
    }
    EXPECT_EQ(variables_of(trainer), variables_of(unharmed));
  });
}

}  // namespace
}  // namespace lockstep::test
