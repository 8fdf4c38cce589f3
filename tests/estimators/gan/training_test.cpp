#include <cmath>

#include "lockstep/detail/text.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using detail::cat;
using Kind = Normalization::Kind;

Tensor weight(const Scope& scope, double start) {
  return scope.variable("w", {}, {initializers::constant(start)}).value();
}

Array column(const Numbers& values) { return Array({std::ssize(values), 1}, values).cast(DType::float32); }

GanOptions plain(GanOptions options, double rate = 0.5) {
  options.generator_optimizer = options.discriminator_optimizer = optimizers::sgd({.learning_rate = rate});
  options.pixels = false;
  return options;
}

/// One step, on two ranks, of G(c) = 2c and D(x, c) = 0.25xc under the Wasserstein loss. The means are 1 for
/// xc, 14/3 for c², and 3 for x times the previous row's c.
Table linear_step(GanOptions options, const std::filesystem::path& model_dir) {
  options.loss = gan::Loss::wasserstein;
  on_ranks(2, config_in(model_dir), [&](const RunConfig& config) {
    GanEstimator(
        [](const Scope& scope, const Tensor&, const Features& c) { return weight(scope, 2) * c.only(); },
        [](const Scope& scope, const Tensor& x, const Features& c) {
          return weight(scope, 0.25) * x * c.only();
        },
        plain(options), config)
        .train(data::from_arrays({{"image", column({3, 0, 0})}, {"c", column({1, 2, 3})}}).batch(3),
               {.steps = 1});
  });
  return stored_variables(model_dir, 1);
}

TEST(GanStep, EachOptionMovesALinearGanAsWorkedOutByHand) {
  constexpr double kSlope = 2 * 14 / 3.0 - 1;  // of the discriminator's loss
  constexpr double kPlain = 0.25 - 0.5 * kSlope;
  const auto real_logits = [](const Scope&, const GanSamples& all) { return all.discriminate(all.real); };
  const auto fake_logits = [](const Scope&, const GanSamples& all) {
    return all.discriminate(all.generated);
  };
  struct Case {
    GanOptions options;
    double discriminator;
    double generator_slope = 14 / 3.0;  ///< for each unit of the updated discriminator
  };
  for (const auto& [options, discriminator, generator_slope] : std::vector<Case>{
           {{}, kPlain},
           {{.mismatch_weight = 0.25}, 0.25 - 0.5 * (0.25 * 3 + 0.75 * 2 * 14 / 3.0 - 1)},
           {{.interpolation_weight = 0.5}, kPlain, 14 / 3.0 + 0.5 * (4 + 2.25 + 6.25) / 3},
           {{.gradient_penalty = 3}, kPlain - 0.5 * 3 * 2 * (0.25 * 14 / 3.0 - 2)},
           {{.r1_penalty = 3}, kPlain - 0.5 * 3 * 0.25 * 14 / 3.0},
           {{.r2_penalty = 3}, kPlain - 0.5 * 3 * 0.25 * 14 / 3.0},
           {{.r1_penalty = 0.1, .penalty_every = 2}, kPlain * (1 - 0.5 * 2 * 0.1 * 14 / 3.0)},
           // The gradient is w(c, x), and the mean of (c² + x²)³ is 1793 / 3.
           {{.matching_penalty = 0.1}, kPlain - 0.5 * 0.1 * 6 * std::pow(0.25, 5) * 1793 / 3},
           {{.loss_terms = {{"own", real_logits, 2, LossTerm::Network::discriminator}}}, kPlain - 0.5 * 2},
           {{.loss_terms = {{"own", fake_logits, 0.25}}}, kPlain, 0.75 * 14 / 3.0},
           {{.weight_clip = 0.5}, -0.5},
           {{.discriminator_steps = 3}, 0.25 - 3 * 0.5 * kSlope}}) {
    const ScratchDir dir;
    const Table variables = linear_step(options, dir / "m");
    EXPECT_TRUE(near(variables.at("discriminator/w"), {discriminator}));
    EXPECT_TRUE(near(variables.at("generator/w"), {2 + 0.5 * discriminator * generator_slope}));
  }
}

TEST(GanStep, AnAuxiliaryClassifierAddsItsCrossEntropyToBothLosses) {
  const ScratchDir dir;
  const GanEstimator gan(
      [](const Scope& scope, const Tensor& z, const Features&) { return z * 0 + weight(scope, 2); },
      [](const Scope& scope, const Tensor& x, const Features&) {
        return concat({x, x * 0, x * weight(scope, 1)}, 1);
      },
      plain({.noise_size = 1, .loss = gan::Loss::wasserstein, .classes = {"a", "b"}, .auxiliary_weight = 3},
            0),
      config_in(dir / "m"));
  gan.train(
      labels_as_features(data::from_arrays({{"image", column({1, -1})}}, {{"label", cycle(2, 2)}})).batch(2),
      {.steps = 1});
  const auto surprise = [](double logit, bool second) {
    return -std::log((second ? std::exp(logit) : 1) / (1 + std::exp(logit)));
  };
  const double on_fake = (surprise(2, false) + surprise(2, true)) / 2;
  const double on_real = (surprise(1, false) + surprise(-1, true)) / 2;
  EXPECT_TRUE(near(training_log(dir / "m"), Table{{"step", {1}},
                                                  {"discriminator_loss", {2 + 3 * (on_real + on_fake)}},
                                                  {"generator_loss", {-2 + 3 * on_fake}}}));
}

Dataset labelled_pictures() {
  return labels_as_features(
      data::from_arrays({{"image", noise({17, 15, 10, 3})}}, {{"label", cycle(17, 3)}}));
}

DcganOptions small_dcgan(GanOptions gan, Kind kind = Kind::batch) {
  gan.noise_size = 3;
  gan.generator_optimizer = gan.discriminator_optimizer =
      optimizers::sgd({.learning_rate = 0.003, .momentum = 0.5});
  gan.generator_average = 0.5;
  gan.classes = {"a", "b", "c"};
  return {2, 2, {kind, 3}, {kind, 3}, true, gan};
}

TEST(GanRanks, EveryStabiliserAndNormalizationGivesOneRun) {
  const GanOptions all = {.mismatch_weight = 0.2,
                          .loss = gan::Loss::relativistic,
                          .interpolation_weight = 1,
                          .gradient_penalty = 1,
                          .r1_penalty = 1,
                          .generator_spectral_norm = true,
                          .discriminator_spectral_norm = true,
                          .weight_clip = 0.9,
                          .augmentation = {true, true, true},
                          .discriminator_steps = 2};
  for (const DcganOptions& options : {small_dcgan(all), small_dcgan({.r1_penalty = 1}, Kind::ghost),
                                      small_dcgan({.r1_penalty = 1}, Kind::virtual_batch),
                                      small_dcgan({.auxiliary_weight = 1}, Kind::instance)}) {
    SCOPED_TRACE(static_cast<int>(options.generator_normalization.kind));
    const ScratchDir dir;
    for (const int ranks : {1, 3}) {
      on_ranks(ranks, config_in(dir / cat(ranks)), [&](const RunConfig& config) {
        Dcgan(options, config).train(labelled_pictures().shuffle().batch(6), {.steps = 3});
      });
    }
    EXPECT_TRUE(same_run(dir / "3", dir / "1", 3));
    const Dcgan trained(options, config_in(dir / "1"));
    EXPECT_TRUE(near(numbers(trained.predict(labelled_pictures().batch(1))["image"]),
                     numbers(trained.predict(labelled_pictures().batch(9))["image"])));
  }
}

TEST(GanEvaluation, DependsOnNeitherTheBatchNorTheRanks) {
  const ScratchDir dir;
  classifier(config_in(dir / "judge"))
      .train(data::from_arrays({{"x", noise({9, 6, 6})}}, {{"label", cycle(9, 3)}}).batch(9), {.steps = 1});
  const DcganOptions options =
      small_dcgan({.feature_extractor = {.model = dir / "judge", .max_samples = 10}});
  Dcgan(options, config_in(dir / "m")).train(labelled_pictures().batch(17), {.steps = 1});
  const Metrics alone = Dcgan(options, config_in(dir / "m")).evaluate(labelled_pictures().batch(17));
  on_ranks(3, config_in(dir / "m"), [&](const RunConfig& config) {
    const Metrics shared = Dcgan(options, config).evaluate(labelled_pictures().batch(5));
    for (const char* name : {"sliced_wasserstein_distance", "diversity", "frechet_distance",
                             "kernel_distance", "classifier_score"})
      EXPECT_TRUE(near({shared.at(name)}, {alone.at(name)}, 1e-4)) << name;
  });
}

TEST(GanPixels, BytesTrainAsTheirSharesAndAnyOtherRangeIsRefused) {
  const ScratchDir dir;
  const auto network = [](const Scope& scope, const Tensor& x, const Features&) {
    return weight(scope, 0.5) * x;
  };
  const auto train = [&](const char* model, const Array& pixels) {
    GanEstimator(network, network, {.noise_size = 1}, config_in(dir / model))
        .train(data::from_arrays({{"image", pixels}}).batch(3), {.steps = 2});
    return stored_variables(dir / model, 2);
  };
  const Array bytes = column({0, 51, 255});
  EXPECT_TRUE(near(train("bytes", bytes.cast(DType::uint8)), train("shares", column({0, 0.2, 1}))));
  EXPECT_TRUE(rejects([&] { train("floats", bytes); }, {"51", "pixel_range", "GanOptions::pixels"}));
}

TEST(GanEvaluation, TellsAPerfectGeneratorFromANarrowAndACollapsedOne) {
  const auto evaluate = [](double spread) {
    const ScratchDir dir;
    const GanEstimator gan(
        [=](const Scope& scope, const Tensor& z, const Features&) {
          return erf(z * weight(scope, std::sqrt(0.5))) * (spread / 2) + 0.5;  // uniform, as the data is
        },
        [](const Scope& scope, const Tensor& x, const Features&) { return weight(scope, 1) * x; },
        plain({.noise_size = 2}, 0), config_in(dir / "m"));
    const Dataset rows = data::from_arrays({{"image", noise({3000, 2})}}).batch(1000);
    gan.train(rows, {.steps = 1});
    return gan.evaluate(rows);
  };
  const Metrics perfect = evaluate(1), narrow = evaluate(0.5), collapsed = evaluate(0);
  EXPECT_NEAR(perfect.at("diversity"), 1, 0.03);
  EXPECT_NEAR(narrow.at("diversity"), 0.6, 0.05);
  EXPECT_EQ(collapsed.at("diversity"), 0);
  EXPECT_LT(perfect.at("sliced_wasserstein_distance"), 0.1);
  EXPECT_NEAR(narrow.at("sliced_wasserstein_distance"), 0.42, 0.05);
  EXPECT_NEAR(collapsed.at("sliced_wasserstein_distance"), 0.84, 0.05);
}

}  // namespace
}  // namespace lockstep::test
