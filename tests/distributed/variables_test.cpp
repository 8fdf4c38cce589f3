// Shared and partitioned variables, as checkpoints and hooks see them.

#include "support/models.h"

namespace lockstep::test {
namespace {

/// The dense kernel is large enough for its update to be shared out.
EstimatorSpec model(const Scope& scope, const Features& features, const Features& /*labels*/) {
  const Tensor rows = layers::embedding(scope.partitioned(), features["id"],
                                        {.input_dim = 7, .output_dim = 64, .name = "table"});
  const Tensor y = layers::dense(scope, rows, {.units = 130, .name = "wide"});
  if (scope.mode() == Mode::predict) return {.predictions = {{"y", y}}};
  return {.loss = mean(square(y - 1)), .optimizer = optimizers::adagrad({.learning_rate = 1})};
}

void train(const std::filesystem::path& model_dir, int ranks, int hosts, const TrainOptions& options) {
  const auto work = [&](Communicator& communicator) {
    RunConfig config = config_in(model_dir);
    config.communicator = {std::shared_ptr<void>(), &communicator};
    Estimator(model, config).train(data::from_arrays({{"id", cycle(23, 7)}}).shuffle().batch(5), options);
  };
  on_thread_ranks(ranks, work, hosts);
}

TEST(Variables, AreSavedWholeAndResumeOnAnyRanksAndHosts) {
  const ScratchDir dir;
  train(dir / "alone", 1, 1, {.steps = 8});
  train(dir / "moved", 4, 2, {.steps = 2});
  train(dir / "moved", 3, 1, {.steps = 4});
  train(dir / "moved", 1, 1, {.steps = 6});
  train(dir / "moved", 2, 2, {.steps = 8});
  EXPECT_TRUE(same_run(dir / "moved", dir / "alone", 8));
}

TEST(Variables, AHookOnOneRankReadsSharedOnesWhole) {
  const ScratchDir dir;
  const Names names = {"wide/kernel", "optimizer/wide/kernel/accumulator"};
  Table seen;
  const auto read = [&](TrainContext& context) {
    if (context.rank() != 3) return;
    for (const std::string& name : names) seen[name] = numbers(context.variable(name));
  };
  train(dir / "shared", 4, 2, {.steps = 2, .hooks = {after_step(read)}});
  train(dir / "alone", 1, 1, {.steps = 2});
  for (const std::string& name : names)
    EXPECT_TRUE(near(seen.at(name), stored_variables(dir / "alone", 2).at(name))) << name;
}

}  // namespace
}  // namespace lockstep::test
