#include <cmath>

#include "support/models.h"

namespace lockstep::test {
namespace {

using Summaries = std::map<std::string, Summary>;

/// Its variable `w` counts the steps.
ModelFn watched(const std::function<Summaries(const Tensor& w, const Tensor& x)>& summaries) {
  return [=](const Scope& scope, const Features& features, const Features&) {
    const Tensor w = scope.variable("w", {}).value();
    return EstimatorSpec{.loss = -w,
                         .optimizer = optimizers::sgd({.learning_rate = 1}),
                         .summaries = summaries(w, features.only())};
  };
}

Dataset numbers_to_watch() {
  return data::from_arrays({{"x", Array({4}, std::vector<float>{0, 1, 1, 30})}}).batch(4);
}

TEST(Summaries, LoggedStepsHaveThemOverTheGlobalBatch) {
  const ModelFn model_fn = watched([](const Tensor& w, const Tensor& x) {
    return Summaries{{"w", Summary::scalar(w)},
                     {"total", Summary::scalar(sum(x))},
                     {"x", Summary::histogram(x)},
                     {"log", Summary::histogram(log(minimum(x, 1)))}};
  });
  Numbers counts(60);
  counts[0] = counts[29] = counts[30] = counts[59] = 1;
  counts[1] = counts[31] = 2;
  for (const int ranks : {1, 5}) {
    const ScratchDir dir;
    RunConfig every_other = config_in(dir / "m");
    every_other.log_every = 2;
    on_ranks(ranks, every_other, [&](const RunConfig& config) {
      Estimator(model_fn, config).train(numbers_to_watch(), {.steps = 5});
    });
    const Table log = jsonl_numbers(dir / "m/metrics.jsonl", R"("mode": "summary")");
    EXPECT_EQ(log.at("step"), (Numbers{2, 4}));
    EXPECT_EQ(log.at("w"), (Numbers{1, 3}));  // as the step's loss saw it
    EXPECT_EQ(log.at("total"), (Numbers{32, 32}));
    EXPECT_EQ(log.at("x/max"), (Numbers{30, 30}));
    EXPECT_EQ(log.at("x/mean"), (Numbers{8, 8}));
    EXPECT_TRUE(near(log.at("x/stddev"), Numbers(2, std::sqrt(161.5))));
    EXPECT_EQ(log.at("x/counts"), counts);
    EXPECT_EQ(log.at("log/counts"), (Numbers{3, 3}));
    EXPECT_EQ(log.at("log/not_finite"), (Numbers{1, 1}));
  }
}

TEST(Summaries, AreNotComputedOnOtherSteps) {
  const ScratchDir dir;
  const ModelFn model_fn = watched([](const Tensor& w, const Tensor&) {
    const Tensor table = constant(Array({2}, std::vector<float>{5, 6}));
    return Summaries{
        {"entry", Summary::scalar(gather(table, cast(w - 2, DType::int64)))}};  // valid in steps 3 and 4
  });
  RunConfig config = config_in(dir / "m");
  config.log_every = 4;
  Estimator(model_fn, config).train(numbers_to_watch(), {.steps = 7});
  EXPECT_EQ(jsonl_numbers(dir / "m/metrics.jsonl", "summary").at("entry"), Numbers{6});
  EXPECT_NE(failure_of([&] { Estimator(model_fn, config).train(numbers_to_watch(), {.steps = 8}); }), "");
}

TEST(Summaries, AScalarMustBeOne) {
  const ScratchDir dir;
  const ModelFn model_fn =
      watched([](const Tensor&, const Tensor& x) { return Summaries{{"x", Summary::scalar(x)}}; });
  EXPECT_TRUE(
      rejects([&] { Estimator(model_fn, config_in(dir / "m")).train(numbers_to_watch(), {.steps = 1}); },
              {"summary 'x'", "[B]"}));
}

}  // namespace
}  // namespace lockstep::test
