// What ranks must have in common, and the ways in which they could drift apart.

#include "lockstep/detail/text.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using detail::cat;

class Ranks : public testing::Test {
 protected:
  /// Whether all of 3 ranks refuse, naming the last, for which `work` gets `odd` set.
  void expect_refusal(const std::function<void(RunConfig, bool odd)>& work,
                      std::initializer_list<std::string_view> fragments) const {
    on_ranks(3, config_in(dir_ / "m"), [&](const RunConfig& config) {
      const auto attempt = [&] { work(config, rank_of(*config.communicator) == 2); };
      EXPECT_TRUE(rejects(attempt, {"rank 2: ", "differs from rank 0"}));
      EXPECT_TRUE(rejects(attempt, fragments));
    });
    EXPECT_FALSE(std::filesystem::exists(dir_ / "m"));
  }

  /// Trains alone into "1", and on `ranks` into that number.
  void train_on(int ranks, const std::function<void(const RunConfig&)>& train) const {
    for (const int count : {1, ranks}) on_ranks(count, config_in(dir_ / cat(count)), train);
  }

  ScratchDir dir_;
  Dataset rows_ = labelled_rows(9).batch(4);
};

TEST_F(Ranks, AnotherSettingIsRefused) {
  expect_refusal(
      [&](RunConfig config, bool odd) {
        config.seed = odd ? 4 : 3;
        classifier(config).train(rows_.batch(odd ? 2 : 4), {.steps = odd ? 5 : 6});
      },
      {"seed is 4, but 3 on rank 0", "steps is 5, but 6", "batch size of the training data is 2, but 4"});
}

TEST_F(Ranks, AnotherModelIsRefused) {
  const auto train = [&](const RunConfig& config, std::int64_t units, float weight) {
    const auto model_fn = [=](const Scope& scope, const Features& features, const Features&) {
      const Tensor weights = constant(Array({4}, std::vector<float>{1, 1, 1, weight}));
      return EstimatorSpec{.loss = mean(layers::dense(scope, features.only() * weights, {.units = units})),
                           .optimizer = optimizers::sgd()};
    };
    Estimator(model_fn, config).train(rows_, {.steps = 1});
  };
  expect_refusal([&](const RunConfig& config, bool odd) { train(config, odd ? 7 : 6, 1); },
                 {"'dense/kernel'", "[4, 7]", "[4, 6]"});
  expect_refusal([&](const RunConfig& config, bool odd) { train(config, 6, odd ? 2 : 1); },
                 {"the model's graph"});
}

TEST_F(Ranks, OtherDataIsRefused) {
  Array labels = cycle(9, 3);
  labels.set(5, 0);
  const Dataset edited = data::from_arrays({{"x", noise({9, 4})}}, {{"label", labels}}).batch(4);
  expect_refusal([&](const RunConfig& config,
                     bool odd) { classifier(config).train(odd ? edited : rows_, {.steps = 1}); },
                 {"checksum of the label 'label' of the training data"});
  expect_refusal(
      [&](const RunConfig& config, bool odd) {
        classifier(config).train_and_evaluate(rows_, labelled_rows(odd ? 8 : 9), {.steps = 1});
      },
      {"row count of the evaluation data is 8, but 9"});
}

TEST_F(Ranks, NoneRunsOutOfBatchesFirstAndAFinishedRunEndsAtOnce) {
  for (int run = 0; run < 2; ++run) {
    train_on(3, [](const RunConfig& config) {
      EXPECT_EQ(classifier(config).train(labelled_rows(10).batch(4), {.epochs = 2}), 6);
    });
  }
  EXPECT_TRUE(same_run(dir_ / "3", dir_ / "1", 6));
}

TEST_F(Ranks, ALastBatchOfOneRowPassesBatchNorm) {
  train_on(
      4, [](const RunConfig& config) { classifier(config).train(labelled_rows(9).batch(8), {.epochs = 2}); });
  EXPECT_TRUE(same_run(dir_ / "4", dir_ / "1", 4));
}

TEST_F(Ranks, NoiseAndDropoutMasksAreThoseOfOneRankBitForBit) {
  const auto model_fn = [](const Scope& scope, const Features&, const Features&) {
    const Shape shape = {Dim::batch(), 40};
    return EstimatorSpec{.predictions = {{"noise", random_normal(scope.random(), shape)},
                                         {"mask", dropout(scope.random(), full(shape, 1), 0.5)}},
                         .loss = scope.variable("w", {}).value(),
                         .optimizer = optimizers::sgd()};
  };
  std::map<int, Predictions> draws;
  train_on(3, [&](const RunConfig& config) {
    const Estimator model(model_fn, config);
    model.train(rows_, {.steps = 1});
    const Predictions predictions = model.predict(rows_);
    if (rank_of(*config.communicator) == 0) draws[size_of(*config.communicator)] = predictions;
  });
  for (const char* name : {"noise", "mask"}) {
    const Numbers all = numbers(draws[3][name]);
    EXPECT_EQ(all, numbers(draws[1][name]));
    EXPECT_FALSE(std::equal(all.begin(), all.begin() + 40, all.begin() + 80));  // the first rows of two ranks
  }
}

TEST_F(Ranks, PassesThroughOneBatchNormMoveItsStatisticsInProgramOrder) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    Tensor loss = constant(0);
    for (const double factor : {1, 10, 100}) {
      const Scope shared = scope.in("judge", Reuse::automatic);
      loss = loss + mean(square(layers::batch_norm(shared, features.only() * factor,
                                                   {.momentum = 0.5, .epsilon = 1e-9})));
    }
    return EstimatorSpec{.loss = loss, .optimizer = optimizers::sgd({.learning_rate = 0.1})};
  };
  const Dataset rows = data::from_arrays({{"x", Array({4, 1}, std::vector<float>{1, 2, 3, 4})}}).batch(4);
  train_on(2, [&](const RunConfig& config) { Estimator(model_fn, config).train(rows, {.steps = 1}); });
  for (const char* ranks : {"1", "2"}) {
    const Table stored = stored_variables(dir_ / ranks, 1);
    const auto expect = [&](const char* name, double value) {
      EXPECT_TRUE(near(stored.at(cat("judge/batch_normalization/", name)), {value})) << name;
    };
    expect("moving_mean", 2.5 * (1. / 8 + 10. / 4 + 100. / 2));
    expect("moving_variance", 1. / 8 + 1.25 * (1. / 8 + 100. / 4 + 10000. / 2));
    expect("gamma", 1 - 0.1 * 3 * 2);  // each pass adds gamma² + beta² to the loss
  }
}

TEST_F(Ranks, AGeneratorPhaseLeavesTheCriticAndItsOptimizersAlone) {
  const auto train = [&](const char* folder, int phases) {
    const auto model_fn = [=](const Scope& scope, const Features& features, const Features&) {
      const auto score = [=] {
        const Scope generator = scope.in("generator", Reuse::automatic);
        const Tensor fake =
            layers::dense(phases == 3 ? generator : generator.frozen(), features.only(), {.units = 2});
        return mean(square(layers::dense(scope.in("critic", Reuse::automatic), fake, {.units = 1})));
      };
      std::vector<Phase> all = {{"first", score, optimizers::adam(), "critic"},
                                {"second", score, optimizers::adam(), "critic"},
                                {"third", score, optimizers::adam(), "generator"}};
      return EstimatorSpec{.phases = {all.begin(), all.begin() + phases}};
    };
    on_ranks(2, config_in(dir_ / folder),
             [&](const RunConfig& config) { Estimator(model_fn, config).train(rows_, {.steps = 1}); });
    return stored_variables(dir_ / folder, 1);
  };
  const Table with_generator = train("three", 3);
  for (const auto& [name, values] : train("two", 2))
    EXPECT_EQ(static_cast<bool>(near(with_generator.at(name), values, 1e-7)), !name.starts_with("generator/"))
        << name;
}

TEST_F(Ranks, AResumeInMidEpochAndMidWarmUpIsExact) {
  const Optimizer optimizer = optimizers::adam({.learning_rate = schedules::warmup(10, 0.01)});
  for (const auto& [folder, steps] : {std::pair{"whole", 20}, {"parts", 7}, {"parts", 20}}) {
    on_ranks(2, config_in(dir_ / folder), [&, last = steps](const RunConfig& config) {
      classifier(config, optimizer).train(rows_.shuffle(), {.steps = last});
    });
  }
  EXPECT_TRUE(same_run(dir_ / "parts", dir_ / "whole", 20));
}

}  // namespace
}  // namespace lockstep::test
