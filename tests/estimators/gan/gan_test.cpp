#include <cmath>
#include <numeric>

#include "lockstep/detail/text.h"
#include "support/command.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using detail::cat;

Tensor small_generator(const Scope& scope, const Tensor& z, const Features& conditions) {
  const Tensor x =
      layers::dense(scope, concat({z, conditions.only()}, 1), {.units = 5, .activation = "tanh"});
  return layers::dense(scope, layers::batch_norm(scope, x, {.momentum = 0.5}),
                       {.units = 3, .activation = "tanh"});
}

Tensor small_discriminator(const Scope& scope, const Tensor& sample, const Features& conditions) {
  const Tensor x =
      layers::dense(scope, concat({sample, conditions.only()}, 1), {.units = 4, .activation = "tanh"});
  return layers::dense(scope, layers::batch_norm(scope, x), {.units = 1});
}

GanEstimator small_gan(const RunConfig& config, double generator_rate = 0.05,
                       double discriminator_rate = 0.05) {
  return {small_generator,
          small_discriminator,
          {.noise_size = 2,
           .generator_optimizer = optimizers::sgd({.learning_rate = generator_rate, .momentum = 0.5}),
           .discriminator_optimizer = optimizers::sgd({.learning_rate = discriminator_rate}),
           .mismatch_weight = 0.5,
           .generator_average = 0.75},
          config};
}

Dataset pairs() { return data::from_arrays({{"image", noise({17, 3})}, {"caption", noise({17, 2}, 2)}}); }

TEST(Gan, TrainsTheSameWithUnevenAndEmptyShards) {
  const ScratchDir dir;
  for (const int ranks : {1, 2, 3, 5}) {
    on_ranks(ranks, config_in(dir / cat(ranks)), [](const RunConfig& config) {
      small_gan(config).train(pairs().shuffle().batch(7), {.steps = 7});
    });
  }
  for (const char* ranks : {"2", "3", "5"})
    EXPECT_TRUE(same_run(dir / ranks, dir / "1", 7)) << ranks << " ranks";
}

TEST(Gan, ResumesBitForBit) {
  const ScratchDir dir;
  const Dataset rows = pairs().shuffle().batch(7);
  small_gan(config_in(dir / "whole")).train(rows, {.steps = 20});
  for (const int steps : {7, 20}) small_gan(config_in(dir / "parts")).train(rows, {.steps = steps});
  EXPECT_TRUE(same_run(dir / "parts", dir / "whole", 20));
}

TEST(Gan, EachPhaseUpdatesOnlyItsOwnNetwork) {
  for (const std::string learner : {"generator/", "discriminator/"}) {
    const ScratchDir dir;
    const double generator_rate = learner == "generator/" ? 0.1 : 0;
    for (const int steps : {1, 2}) {
      on_ranks(2, config_in(dir / "m"), [&](const RunConfig& config) {
        small_gan(config, generator_rate, 0.1 - generator_rate).train(pairs().batch(8), {.steps = steps});
      });
    }
    const Table before = stored_variables(dir / "m", 1);
    const Table after = stored_variables(dir / "m", 2);
    for (const char* network : {"generator/", "discriminator/"}) {
      for (const char* weight : {"dense/kernel", "dense_1/bias", "batch_normalization/gamma"}) {
        const std::string name = cat(network, weight);
        EXPECT_EQ(after.at(name) != before.at(name), network == learner) << name;
      }
    }
  }
}

TEST(Gan, AStepOfALinearGanIsAsWorkedOutByHand) {
  const auto weight = [](const Scope& scope, double start) {
    return scope.variable("w", {}, {initializers::constant(start)}).value();
  };
  const ScratchDir dir;
  const Numbers x = {1, -2, 0.5};
  const Numbers c = {0.5, 1, -1.5};
  const Optimizer sgd = optimizers::sgd({.learning_rate = 0.5});
  const GanEstimator gan(
      [&](const Scope& scope, const Tensor&, const Features& given) {
        return weight(scope, 2) * given.only();
      },
      [&](const Scope& scope, const Tensor& sample, const Features& given) {
        return weight(scope, 0.3) * sample * given.only();
      },
      {.generator_optimizer = sgd, .discriminator_optimizer = sgd, .mismatch_weight = 0.25, .pixels = false},
      config_in(dir / "m"));
  const auto column = [](const Numbers& values) { return Array({3, 1}, values).cast(DType::float32); };
  gan.train(data::from_arrays({{"image", column(x)}, {"c", column(c)}}).batch(3), {.steps = 1});

  const auto soft = [](double logit) { return std::log1p(std::exp(logit)); };
  const auto discriminator_loss = [&](double d) {
    double total = 0;
    for (int i = 0; i < 3; ++i) {
      total +=
          soft(-d * x[i] * c[i]) + 0.25 * soft(d * x[i] * c[(i + 2) % 3]) + 0.75 * soft(d * 2 * c[i] * c[i]);
    }
    return total / 3;
  };
  const auto descend = [](const auto& loss, double w) {
    return w - 0.5 * (loss(w + 1e-6) - loss(w - 1e-6)) / 2e-6;
  };
  const double updated = descend(discriminator_loss, 0.3);
  const auto generator_loss = [&](double g) {
    double total = 0;
    for (const double condition : c) total += soft(-updated * g * condition * condition);
    return total / 3;
  };
  EXPECT_TRUE(near(training_log(dir / "m"), Table{{"step", {1}},
                                                  {"discriminator_loss", {discriminator_loss(0.3)}},
                                                  {"generator_loss", {generator_loss(2)}}}));
  const Table variables = stored_variables(dir / "m", 1);
  EXPECT_NEAR(variables.at("discriminator/w")[0], updated, 1e-5);
  EXPECT_NEAR(variables.at("generator/w")[0], descend(generator_loss, 2), 1e-5);
}

TEST(Gan, TheAveragedGeneratorPredictsWithAveragedStatistics) {
  const ScratchDir dir;
  const auto generator = [](const Scope& scope, const Tensor&, const Features& conditions) {
    return layers::batch_norm(scope, conditions.only(), {.momentum = 0.5, .name = "n"});
  };
  const GanEstimator gan(
      generator, small_discriminator,
      {.generator_optimizer = optimizers::sgd({.learning_rate = 1}), .generator_average = 0.2},
      config_in(dir / "m"));
  const Array c = noise({6, 1}, 2);
  const Dataset rows = data::from_arrays({{"image", noise({6, 1})}, {"c", c}}).batch(6);
  std::map<std::string, double> average = {
      {"gamma", 1}, {"beta", 0}, {"moving_mean", 0}, {"moving_variance", 1}};
  const auto follow = after_step([&](const TrainContext& context) {
    const auto step = static_cast<double>(context.step() - 1);
    const double decay = std::min(0.2, (1 + step) / (10 + step));
    for (auto& [name, value] : average)
      value = decay * value + (1 - decay) * context.variable("generator/n/" + name).at(0);
  });
  gan.train(rows, {.steps = 3, .hooks = {follow}});
  Numbers expected = numbers(c);
  for (double& value : expected) {
    const double normal = (value - average["moving_mean"]) / std::sqrt(average["moving_variance"] + 1e-3);
    value = (normal * average["gamma"] + average["beta"] + 1) / 2;
  }
  EXPECT_TRUE(near(numbers(gan.predict(rows)["image"]), expected));
  EXPECT_TRUE(near(numbers(Predictor(config_in(dir / "m")).predict(rows)["image"]), expected));
}

TEST(Gan, AnImageDependsOnNeitherTheBatchNorTheRanks) {
  const ScratchDir dir;
  small_gan(config_in(dir / "m")).train(pairs().batch(8), {.steps = 2});
  const Numbers alone = numbers(small_gan(config_in(dir / "m")).predict(pairs().batch(1))["image"]);
  on_ranks(3, config_in(dir / "m"), [&](const RunConfig& config) {
    EXPECT_TRUE(near(numbers(small_gan(config).predict(pairs().batch(9))["image"]), alone));
  });
}

TEST(Gan, WithoutConditionsItGeneratesFromNoiseAlone) {
  const ScratchDir dir;
  const auto network = [](const Scope& scope, const Tensor& x, const Features&) {
    return layers::dense(scope, x, {.units = 1});
  };
  const GanEstimator gan(network, network, {}, config_in(dir / "m"));
  gan.train(data::from_arrays({{"image", noise({4, 1})}}).batch(4), {.steps = 1});
  const Array samples = gan.generate(3);
  EXPECT_EQ(samples.dims(), (Dims{3, 1}));
  EXPECT_NE(samples.at(0), samples.at(1));
}

TEST(TextToImageGan, TheFullSizeNetworksHaveTheirParametersAndSplitTheirWork) {
  const Dataset rows =
      data::from_arrays({{"image", Array(DType::float32, {16, 64, 64, 3})}, {"caption", noise({16, 256})}});
  const Explanation explanation = TextToImageGan({}, config_in("")).explain(rows.batch(16), {.ranks = 2});
  const std::string json = explanation.json();
  const Table report = json_numbers(json);
  // The generator is traced first.
  const auto generator_layers = occurrences(json, R"("name": "generator/)");
  const Numbers& counts = report.at("layers/trainable_parameters");
  EXPECT_EQ(std::accumulate(counts.begin(), counts.begin() + generator_layers, 0.0), 14'037'891);
  EXPECT_EQ(std::accumulate(counts.begin() + generator_layers, counts.end(), 0.0), 3'933'761);
  EXPECT_TRUE(near(report.at("flops_per_rank"), Numbers(2, report.at("single_rank_flops")[0] / 2), 0.05));
  EXPECT_TRUE(mentions(explanation.text(), {"Fallbacks: none"}));
}

}  // namespace
}  // namespace lockstep::test
