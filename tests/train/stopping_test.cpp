#include <csignal>

#include "support/models.h"

namespace lockstep::test {
namespace {

volatile std::sig_atomic_t own_handler_calls = 0;
void own_handler(int /*signal*/) { own_handler_calls = own_handler_calls + 1; }

std::shared_ptr<Hook> raise_after(std::int64_t step, const std::vector<int>& signals) {
  return after_step([=](const TrainContext& context) {
    if (context.step() != step) return;
    for (const int signal : signals) std::raise(signal);
  });
}

class Stopping : public testing::Test {
 protected:
  std::int64_t train(const TrainOptions& options) const { return classifier(config_).train(rows_, options); }

  ScratchDir dir_;
  RunConfig config_ = config_in(dir_ / "m");
  Dataset rows_ = labelled_rows(19).shuffle().batch(4);
};

TEST_F(Stopping, EachSignalEndsItsStepWithACheckpointAndTheRunResumesExactly) {
  EXPECT_EQ(train({.steps = 9, .hooks = {raise_after(2, {SIGINT})}}), 2);
  EXPECT_EQ(train({.steps = 9, .hooks = {raise_after(3, {SIGTERM, SIGTERM})}}), 3);
  EXPECT_EQ(train({.steps = 9, .hooks = {raise_after(7, {SIGUSR1, SIGINT})}}), 7);
  EXPECT_EQ(train({.steps = 9}), 9);
  classifier(config_in(dir_ / "whole")).train(rows_, {.steps = 9});
  EXPECT_TRUE(same_run(dir_ / "m", dir_ / "whole", 9));
}

TEST_F(Stopping, AProgramsOwnHandlerIsCalledAndPutBack) {
  own_handler_calls = 0;
  const auto usual = std::signal(SIGTERM, own_handler);
  EXPECT_EQ(train({.steps = 9, .hooks = {raise_after(2, {SIGTERM})}}), 2);
  EXPECT_EQ(+own_handler_calls, 1);
  const auto fault = after_step([](const TrainContext&) { throw Error("out of tea"); });
  EXPECT_EQ(failure_of([&] { train({.steps = 9, .hooks = {fault}}); }), "out of tea");

  config_.stop_on_signals = false;
  EXPECT_EQ(train({.steps = 9, .hooks = {raise_after(4, {SIGTERM})}}), 9);
  EXPECT_EQ(std::signal(SIGTERM, usual), own_handler);
  EXPECT_EQ(std::signal(SIGUSR1, SIG_DFL), SIG_DFL);
}

TEST_F(Stopping, ASignalThatReachesARankAfterTheStopDoesNotKillIt) {
  for (const int step : {2, 4}) {
    on_ranks(2, config_, [&](const RunConfig& config) {
      EXPECT_EQ(classifier(config).train(rows_, {.steps = 9, .hooks = {raise_after(step, {SIGUSR1})}}), step);
    });
    std::raise(SIGUSR1);
  }
  EXPECT_EQ(train({.steps = 9}), 9);
  EXPECT_EQ(std::signal(SIGUSR1, SIG_DFL), SIG_DFL);
}

TEST(StoppingDeathTest, ASecondInterruptEndsTheProcessAtOnce) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto interrupt_twice = [] {
    auto dir = std::make_unique<ScratchDir>();
    const auto clean_up = after_step([&](const TrainContext&) { dir.reset(); });
    classifier(config_in(*dir / "m"))
        .train(labelled_rows(4).batch(4),
               {.steps = 9, .hooks = {clean_up, raise_after(1, {SIGINT, SIGINT})}});
  };
  EXPECT_EXIT(interrupt_twice(), testing::KilledBySignal(SIGINT), "");
}

TEST_F(Stopping, ASignalLeavesNoTimeForTheFinalEvaluation) {
  const Metrics metrics = classifier(config_).train_and_evaluate(
      rows_, rows_, {.steps = 9, .hooks = {raise_after(2, {SIGTERM})}});
  EXPECT_EQ(to_json(metrics), R"({"global_step": 2})");
}

TEST_F(Stopping, OneRankOutOfTimeStopsAllAndTellsThemWhy) {
  struct ExpectsEnding final : Hook {
    void end(TrainContext& context) override { EXPECT_EQ(context.ending(), Ending::max_time); }
  };
  train({.steps = 3});
  on_ranks(3, config_, [&](const RunConfig& config) {
    const double max_time = rank_of(*config.communicator) == 1 ? 0 : 1e6;
    const TrainOptions options{
        .steps = 9, .hooks = {std::make_shared<ExpectsEnding>()}, .max_time = max_time};
    EXPECT_EQ(classifier(config).train_and_evaluate(rows_, rows_, options).at("global_step"), 3);
  });
  EXPECT_EQ(train({.steps = 9, .max_time = 1e6}), 9);
  EXPECT_TRUE(rejects([&] { train({.steps = 10, .max_time = -1}); }, {"max_time", "-1"}));
}

}  // namespace
}  // namespace lockstep::test
