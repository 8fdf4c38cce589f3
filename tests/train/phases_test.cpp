// Phases that run now and then, share an optimizer or train several scopes.

#include <cmath>

#include "lockstep/detail/text.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using detail::cat;

Tensor scalar_weight(const Scope& scope, const char* name) {
  return scope.in(name, Reuse::automatic).variable("w", {}).value();
}

/// Its large kernels are shared out among the ranks of a host.
ModelFn gan_with_lazy_r1(std::int64_t every, double r1_rate = 1e-3, const std::string& shares = "") {
  return [=](const Scope& scope, const Features& features, const Features&) -> EstimatorSpec {
    const auto network = [](const Scope& own, const Tensor& x, std::int64_t outputs) {
      const Tensor hidden = layers::dense(own, x, {.units = 96, .activation = "tanh"});
      const Tensor wide = layers::dense(own, layers::dropout(own, hidden, {.rate = 0.1}),
                                        {.units = 96, .activation = "tanh"});
      return layers::dense(own, wide, {.units = outputs});
    };
    const auto critic = [=](const Tensor& x) { return network(scope.in("critic", Reuse::automatic), x, 1); };
    const Tensor& real = features["x"];
    const Tensor fake = network(scope.in("generator"), random_normal(scope.random(), {Dim::batch(), 3}), 4);
    if (scope.mode() == Mode::predict) return {.predictions = {{"x", fake}}};
    const Optimizer adam = optimizers::adam();
    return {.phases = {{"critic", [=] { return mean(softplus(critic(fake)) + softplus(-critic(real))); },
                        adam, "critic"},
                       {.name = "r1",
                        .loss = [=] { return gan::r1_penalty(critic(real), real); },
                        .optimizer = optimizers::adam({.learning_rate = r1_rate}),
                        .scope = "critic",
                        .every = every,
                        .shares_optimizer_with = shares},
                       {"generator", [=] { return mean(softplus(-critic(fake))); }, adam, "generator"}}};
  };
}

class Phases : public testing::Test {
 protected:
  Trainer trainer_of(const std::function<std::vector<Phase>(const Scope&)>& phases) const {
    const auto model_fn = [=](const Scope& scope, const Features&, const Features&) {
      return EstimatorSpec{.phases = phases(scope)};
    };
    return {model_fn, config_in(""), rows_};
  }

  ScratchDir dir_;
  Dataset rows_ = labelled_rows(21).shuffle().batch(8);
};

TEST_F(Phases, ALazyPhaseRunsOnItsStepsAndReportsItsLatestLoss) {
  Trainer trainer = trainer_of([](const Scope& scope) -> std::vector<Phase> {
    const Optimizer by_one = optimizers::sgd({.learning_rate = 1});
    return {
        {.name = "a", .loss = [=] { return -scalar_weight(scope, "a"); }, .optimizer = by_one, .every = 2},
        {.name = "b",
         .loss = [=] { return -scalar_weight(scope, "b") - 100 * scalar_weight(scope, "a"); },
         .optimizer = by_one,
         .scope = "b",
         .every = 3}};
  });
  Numbers a, b, reported;
  for (int step = 0; step < 7; ++step) {
    reported.push_back(trainer.step().at("b_loss"));
    a.push_back(trainer.variable("a/w").at(0));
    b.push_back(trainer.variable("b/w").at(0));
  }
  EXPECT_EQ(a, (Numbers{1, 1, 2, 2, 3, 3, 4}));
  EXPECT_EQ(b, (Numbers{1, 1, 1, 2, 2, 2, 3}));
  EXPECT_EQ(reported, (Numbers{-100, -100, -100, -201, -201, -201, -402}));
  EXPECT_EQ(trainer.variable("b_optimizer/iterations").at(0), 3);
}

TEST_F(Phases, TwoPhasesShareAdamsMomentsAndItsCount) {
  Trainer trainer = trainer_of([](const Scope& scope) -> std::vector<Phase> {
    return {{"main", [=] { return square(scalar_weight(scope, "net") - 1); },
             optimizers::adam({.learning_rate = 0.1, .epsilon = 0}), "net"},
            {.name = "lazy",
             .loss = [=] { return 5 * scalar_weight(scope, "net"); },
             .every = 3,
             .shares_optimizer_with = "main"}};
  });
  double w = 0, m = 0, v = 0, count = 0;
  const auto adam = [&](double gradient) {
    m = 0.9 * m + 0.1 * gradient;
    v = 0.999 * v + 0.001 * gradient * gradient;
    ++count;
    w -= 0.1 * m / (1 - std::pow(0.9, count)) / std::sqrt(v / (1 - std::pow(0.999, count)));
  };
  for (int step = 0; step < 8; ++step) {
    trainer.step();
    adam(2 * (w - 1));
    if (step % 3 == 0) adam(5);
    EXPECT_NEAR(trainer.variable("net/w").at(0), w, 1e-5) << step;
  }
  EXPECT_EQ(trainer.variable("main_optimizer/iterations").at(0), 11);
}

TEST_F(Phases, LazyStepsAreTheSameOnAnyRanksAndAfterAResume) {
  for (const std::string shares : {"", "critic"}) {
    const ModelFn model_fn = gan_with_lazy_r1(4, 1e-3, shares);
    Estimator(model_fn, config_in(dir_ / cat("one", shares))).train(rows_, {.steps = 10});
    for (const auto& [ranks, steps] : {std::pair{3, 6}, {2, 10}}) {
      on_ranks(ranks, config_in(dir_ / cat("many", shares)),
               [&](const RunConfig& config) { Estimator(model_fn, config).train(rows_, {.steps = steps}); });
    }
    EXPECT_TRUE(same_run(dir_ / cat("many", shares), dir_ / cat("one", shares), 10));
  }
}

TEST_F(Phases, TheOtherPhasesDoNotDependOnWhichAreActive) {
  for (const int every : {1, 3})
    Estimator(gan_with_lazy_r1(every, 0), config_in(dir_ / cat(every))).train(rows_, {.steps = 7});
  for (const char* loss : {"critic_loss", "generator_loss"})
    EXPECT_EQ(training_log(dir_ / "3").at(loss), training_log(dir_ / "1").at(loss));
}

TEST_F(Phases, ASkippedPhaseRunsNoKernel) {
  for (const int every : {1, 4}) {
    RunConfig config = config_in(dir_ / cat(every));
    config.profile = true;
    Estimator(gan_with_lazy_r1(every), config).train(labelled_rows(8).batch(8), {.steps = 8});
    // The table is that of the commonest step.
    EXPECT_EQ(mentions(read_text(config.model_dir / "profile.txt"), {"r1_optimizer"}), every == 1);
  }
}

TEST_F(Phases, APhaseTrainsSeveralScopesAndTheirPenaltiesOnce) {
  Trainer trainer = trainer_of([](const Scope& scope) -> std::vector<Phase> {
    const Tensor a =
        scope.in("a").variable("w", {}, {initializers::ones(), true, regularizers::l2(0.5)}).value();
    Tensor total = a + scalar_weight(scope, "b") + scalar_weight(scope, "bb");
    return {{"first", [=] { return total; }, optimizers::sgd({.learning_rate = 1}), {"a", "b", "a/w"}},
            {"second", [=] { return total; }, optimizers::sgd({.learning_rate = 10}), std::string("bb")}};
  });
  EXPECT_EQ(trainer.step().at("first_loss"), 1.5);
  EXPECT_EQ(trainer.variable("a/w").at(0), -1);
  EXPECT_EQ(trainer.variable("b/w").at(0), -1);
  EXPECT_EQ(trainer.variable("bb/w").at(0), -10);
}

TEST_F(Phases, SummariesComeFromInsideAPhaseEvenWhenItIsSkipped) {
  const auto model_fn = [](const Scope& scope, const Features&, const Features&) {
    const auto watched = [=] {
      const Tensor w = scalar_weight(scope, "net");
      add_summary(scope.in("net"), "seen", Summary::scalar(w));
      return -w;
    };
    const Optimizer by_one = optimizers::sgd({.learning_rate = 1});
    return EstimatorSpec{.phases = {{.name = "lazy", .loss = watched, .optimizer = by_one, .every = 2},
                                    {"main", watched, by_one}}};
  };
  Estimator(model_fn, config_in(dir_ / "m")).train(rows_, {.steps = 4});
  const Table log = jsonl_numbers(dir_ / "m/metrics.jsonl", R"("mode": "summary")");
  EXPECT_EQ(log.at("net/seen"), (Numbers{0, 2, 3, 5}));
  EXPECT_EQ(log.at("net/seen_1"), (Numbers{1, 2, 4, 5}));
}

TEST_F(Phases, AMistakeIsNamed) {
  const auto refused = [&](const std::function<void(Phase&)>& change,
                           std::initializer_list<std::string_view> fragments) {
    const auto phases = [&](const Scope& scope) {
      Tensor loss = scalar_weight(scope, "critic") * scalar_weight(scope, "generator");
      std::vector<Phase> both = {{"first", [=] { return loss; }, optimizers::sgd(), "critic"},
                                 {"second", [=] { return loss; }, optimizers::sgd(), "generator"}};
      change(both.back());
      return both;
    };
    return rejects([&] { trainer_of(phases); }, fragments);
  };
  EXPECT_TRUE(refused([](Phase& phase) { phase.scope = {"critic", "generatr"}; },
                      {"'second'", "'generatr'", "'generator'"}));
  EXPECT_TRUE(
      refused([](Phase& phase) { phase.scope = "critic"; }, {"no phase trains 'generator/w'", "frozen()"}));
  EXPECT_TRUE(refused([](Phase& phase) { phase.every = 0; }, {"'second'", "`every`"}));
  EXPECT_TRUE(refused([](Phase& phase) { phase.shares_optimizer_with = "frist"; }, {"'frist'", "first"}));
  EXPECT_TRUE(refused([](Phase& phase) { phase.optimizer = {}; }, {"'second'", "needs an optimizer"}));
}

TEST_F(Phases, AVariableIsLeftUntrainedOnlyOnPurpose) {
  const auto with_other = [&](const std::function<Tensor(const Scope&)>& other) {
    return trainer_of([=](const Scope& scope) -> std::vector<Phase> {
      return {{"", [=] { return scalar_weight(scope, "net") + other(scope); }, optimizers::sgd()}};
    });
  };
  const auto unused = [](const Scope& scope) {
    scalar_weight(scope, "other");
    return constant(0);
  };
  EXPECT_TRUE(rejects([&] { with_other(unused); }, {"'other/w'", "no loss reads"}));
  for (const auto& other : std::vector<std::function<Tensor(const Scope&)>>{
           [](const Scope& scope) { return stop_gradient(scalar_weight(scope, "other")); },
           [](const Scope& scope) { return scalar_weight(scope.frozen(), "other"); }}) {
    Trainer trainer = with_other(other);
    trainer.step();
    EXPECT_EQ(trainer.variable("other/w").at(0), 0);
    EXPECT_LT(trainer.variable("net/w").at(0), 0);
  }
}

TEST_F(Phases, AScheduleWeighsALoss) {
  Trainer trainer = trainer_of([](const Scope& scope) -> std::vector<Phase> {
    const Tensor weight =
        schedules::value(scope, schedules::linear({.from = -1, .to = 1, .steps = 4, .start = 1}));
    return {{"", [=] { return weight + 0 * scalar_weight(scope, "net"); }, optimizers::sgd()}};
  });
  Numbers losses(7);
  for (double& loss : losses) loss = trainer.step().at("loss");
  EXPECT_EQ(losses, (Numbers{-1, -1, -0.5, 0, 0.5, 1, 1}));
  EXPECT_TRUE(rejects([] { schedules::linear({.to = 2}); }, {"linear", "steps"}));
}

TEST_F(Phases, SpectralNormCoversChosenLayersWhicheverPhasesRun) {
  const auto model_fn = [](const Scope& scope, const Features&, const Features&) {
    const auto gain = [=] {
      const auto times_five = [](const Scope& own, const Tensor& x) {
        return layers::dense(own, x, {.units = 1, .kernel_initializer = initializers::constant(5)});
      };
      const Scope net = scope.in("net", Reuse::automatic);
      Tensor x = full({1, 1}, 1);
      for (int layer = 0; layer < 2; ++layer)
        x = spectral_norm(net, [&](const Scope& own) { return times_five(own, x); });
      return sum(times_five(net, x));
    };
    const Optimizer still = optimizers::sgd({.learning_rate = 0});
    return EstimatorSpec{
        .phases = {{.name = "lazy", .loss = gain, .optimizer = still, .every = 2}, {"main", gain, still}}};
  };
  Trainer trainer(model_fn, config_in(""), rows_);
  for (int step = 0; step < 3; ++step) EXPECT_NEAR(trainer.step().at("main_loss"), 5, 1e-5);
  EXPECT_EQ(trainer.variable("net/dense_1/kernel/singular_vector").size(), 1);
  EXPECT_TRUE(rejects([&] { trainer.variable("net/dense_2/kernel/singular_vector"); }, {"no variable"}));
}

}  // namespace
}  // namespace lockstep::test
