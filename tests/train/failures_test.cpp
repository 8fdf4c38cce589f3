#include <sys/resource.h>

#include <csignal>

#include "lockstep/detail/sources.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

/// While it lives, a write past this size of a file fails.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &usual_);
    const rlimit limit{bytes, usual_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &usual_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit usual_{};
};

class Failures : public testing::Test {
 protected:
  Names checkpoints() const { return names_in(dir_ / "m/checkpoints"); }

  /// What all ranks throw when, from step 3 on, `w` has one infinite gradient and the loss stays finite.
  std::string failure_with_a_bad_gradient(std::int64_t size, std::int64_t bad_element) const {
    const auto model_fn = [=](const Scope& scope, const Features&, const Features&) {
      const Tensor element = slice(scope.variable("w", {size}).value(), 0, bad_element, 1);
      const Tensor x = maximum(2 - cast(scope.step(), DType::float32), 0) + element;
      return EstimatorSpec{.loss = sum(select(greater(x, 0), sqrt(x), 0)),
                           .optimizer = optimizers::sgd({.learning_rate = 0})};
    };
    Names messages(2);
    on_ranks(2, config_, [&](const RunConfig& config) {
      messages[rank_of(*config.communicator)] =
          failure_of([&] { Estimator(model_fn, config).train(rows_, {.steps = 50}); });
    });
    EXPECT_EQ(messages[0], messages[1]);
    return messages[0];
  }

  ScratchDir dir_;
  RunConfig config_ = config_in(dir_ / "m");
  Dataset rows_ = labelled_rows(19).shuffle().batch(4);
};

TEST_F(Failures, AGradientThatTheLossHidesStopsItsStep) {
  EXPECT_TRUE(mentions(failure_with_a_bad_gradient(64, 63), {"'w' is not finite at step 3,"}));
  EXPECT_EQ(training_log(dir_ / "m").at("step"), (Numbers{1, 2}));
}

TEST_F(Failures, InALargeVariableItIsFoundWithinASweepOrByTheCheckpoint) {
  EXPECT_TRUE(mentions(failure_with_a_bad_gradient(640, 639),
                       {"'w' is not finite at step 9,", "in step 3, the gradient of 'sqrt'"}));
  EXPECT_EQ(checkpoints(), Names{"step-2"});
  std::filesystem::remove_all(dir_ / "m");
  config_.checkpoint_every = 2;
  EXPECT_TRUE(mentions(failure_with_a_bad_gradient(10000, 9999),
                       {"'w' is not finite at step 4,", "lower the learning rate"}));
  EXPECT_EQ(checkpoints(), Names{"step-2"});
}

TEST_F(Failures, ALossThatOverflowsOnOneRankStopsAll) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    return EstimatorSpec{.loss = mean(exp(features.only() + scope.variable("w", {}).value())),
                         .optimizer = optimizers::sgd()};
  };
  const Dataset rows = data::from_arrays({{"x", Array({6}, std::vector<float>{0, 0, 0, 0, 0, 1000})}});
  config_.checkpoint_every = 1;
  on_ranks(2, config_, [&](const RunConfig& config) {
    EXPECT_TRUE(mentions(failure_of([&] { Estimator(model_fn, config).train(rows.batch(2), {.steps = 5}); }),
                         {"the loss is inf at step 3"}));
  });
  EXPECT_EQ(checkpoints(), (Names{"step-1", "step-2"}));
}

TEST_F(Failures, AFailedWriteStopsAllAndLeavesTheLastCheckpointWhole) {
  // It has no summaries, so its log stays smaller than its checkpoint.
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    return EstimatorSpec{.loss = mean(square(layers::dense(scope, features.only(), {.units = 100}))),
                         .optimizer = optimizers::sgd()};
  };
  const auto train = [&](std::int64_t steps) {
    Names messages(2);
    on_ranks(2, config_, [&](const RunConfig& config) {
      messages[rank_of(*config.communicator)] =
          failure_of([&] { Estimator(model_fn, config).train(rows_, {.steps = steps}); });
    });
    return messages[1];
  };
  config_.keep_checkpoints = 1;
  train(3);
  {
    const FileSizeLimit limit(1000);
    EXPECT_TRUE(mentions(train(5), {"no checkpoint was saved at step 5", "File too large"}));
  }
  EXPECT_EQ(checkpoints(), Names{"step-3"});
  {
    const FileSizeLimit limit(230);
    EXPECT_TRUE(mentions(train(9), {"cannot write", "metrics.jsonl"}));
  }
  EXPECT_EQ(train(9), "");
  Estimator(model_fn, config_in(dir_ / "whole")).train(rows_, {.steps = 9});
  EXPECT_TRUE(same_run(dir_ / "m", dir_ / "whole", 9));
}

TEST_F(Failures, AFailedReadDoesNotCostTheStepsBeforeIt) {
  struct FailingDisk : detail::SourceAdapter {
    using SourceAdapter::SourceAdapter;
    void read(int column, detail::Rows rows, Array& out) const override {
      if (!rows.empty() && rows.front() == 14) throw Error("the disk has failed");
      inner_->read(column, rows, out);
    }
  };
  const Dataset rows = Dataset(std::make_shared<FailingDisk>(labelled_rows(19).source())).batch(4);
  on_ranks(2, config_, [&](const RunConfig& config) {
    EXPECT_TRUE(mentions(failure_of([&] { classifier(config).train(rows, {.steps = 9}); }),
                         {"rank 1: the disk has failed"}));
  });
  EXPECT_EQ(checkpoints(), Names{"step-3"});
}

TEST_F(Failures, OneRanksFailureHasItsKindOnAll) {
  const auto thrown_on_all = [&]<class Kind>(const Kind& error, const char* model) {
    on_ranks(2, config_in(dir_ / model), [&](const RunConfig& config) {
      const auto hook = after_step([&](const TrainContext& run) {
        if (run.rank() == 1 && run.step() == 2) throw error;
      });
      EXPECT_THROW(classifier(config).train(rows_, {.steps = 5, .hooks = {hook}}), Kind);
    });
    return names_in(dir_ / model / "checkpoints");
  };
  EXPECT_EQ(thrown_on_all(InputError("bad"), "input"), Names{"step-2"});
  EXPECT_EQ(thrown_on_all(ReadError("bad"), "read"), Names{"step-2"});
  EXPECT_EQ(thrown_on_all(DivergenceError("bad"), "divergence"), Names{});
}

TEST_F(Failures, WhatAKillLeavesOfSavingAndPruningIsCleared) {
  classifier(config_).train(rows_, {.steps = 1});
  for (const char* folder : {".partial", ".removed", ".removed-0"})
    dir_.write(std::string("m/checkpoints/") + folder + "/manifest.pb", "half");
  config_.keep_checkpoints = 1;
  classifier(config_).train(rows_, {.steps = 2});
  EXPECT_EQ(checkpoints(), Names{"step-2"});
}

TEST_F(Failures, AJobThatWasOvertakenWhileStartingDoesNotReplaceTheOther) {
  const auto slow = [&](const Scope& scope, const Features&, const Features&) {
    if (scope.training()) classifier(config_).train(rows_, {.steps = 2});
    return EstimatorSpec{.loss = scope.variable("w", {}).value(), .optimizer = optimizers::sgd()};
  };
  EXPECT_TRUE(
      rejects([&] { Estimator(slow, config_).train(rows_, {.steps = 2}); }, {"another job has trained"}));
  EXPECT_EQ(training_log(dir_ / "m").at("step"), (Numbers{1, 2}));
}

}  // namespace
}  // namespace lockstep::test
