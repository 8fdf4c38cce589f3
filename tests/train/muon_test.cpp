#include <cmath>

#include "lockstep/detail/shapes.h"
#include "lockstep/detail/text.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using Scaling = optimizers::MuonOptions::Scaling;

/// sin(frequency * n^2) for n = 1, 2, ...
Tensor chirp(const Shape& shape, double frequency) {
  Array values(DType::float32, detail::dims_of(shape));
  for (std::int64_t n = 1; n <= values.size(); ++n)
    values.set(n - 1, std::sin(frequency * static_cast<double>(n * n)));
  return constant(values);
}

/// A variable after three steps down a bowl.
Numbers descended(const Optimizer& optimizer, const Shape& shape, const char* name = "kernel") {
  const auto model_fn = [&](const Scope& scope, const Features&, const Features&) {
    const auto start = [&](const RandomKey&, const Shape&, DType) { return chirp(shape, 1); };
    const Tensor w = scope.variable(name, shape, {start}).value();
    return EstimatorSpec{.loss = sum(square(w * chirp(shape, 2) - 1)), .optimizer = optimizer};
  };
  Trainer trainer(model_fn, config_in(""), labelled_rows(1));
  for (int step = 0; step < 3; ++step) trainer.step();
  return numbers(trainer.variable(name));
}

// The figures are those of torch.optim.Muon and AdamW 2.16, on the transposed matrices. PyTorch
// orthogonalises in bfloat16, which was changed to float64 for all but the last.
TEST(Muon, MatchesPyTorch) {
  const Optimizer usual = optimizers::muon({.learning_rate = 0.1, .epsilon = 1e-12});
  EXPECT_TRUE(
      near(descended(usual, {2, 3}), {0.8399772, -0.6672909, 0.3654961, -0.1679646, -0.132151, -0.9311316}));
  EXPECT_TRUE(near(
      descended(optimizers::muon({.learning_rate = 0.1, .nesterov = false, .scaling = Scaling::original}),
                {3, 2}),
      {0.9187373, -0.5209216, 0.1348249, -0.2251307, -0.1946894, -0.9296219}));
  EXPECT_TRUE(near(descended(optimizers::muon({.learning_rate = 0.1, .scaling = Scaling::original}), {2, 3}),
                   {0.9002349, -0.4975719, 0.277623, 0.1130802, -0.14028, -0.8515313}));
  EXPECT_TRUE(near(descended(usual, {2}), {1.0985011, -0.4381098}));
  EXPECT_TRUE(near(descended(usual, {2, 3}),
                   {0.839891, -0.6672082, 0.3653808, -0.1689655, -0.1320799, -0.9312408}, 2e-3));
}

TEST(Muon, KernelsAreMatricesAndTheRestGoesToAdamw) {
  const Optimizer muon = optimizers::muon({.learning_rate = 0.1, .exclude_layers = {"logits"}});
  const Optimizer adamw = optimizers::adamw({.learning_rate = 0.1, .weight_decay = 0.1});
  EXPECT_EQ(descended(muon, {2, 2, 3, 5}), descended(muon, {12, 5}));
  EXPECT_EQ(descended(muon, {4, 2, 3}, "query/kernel"), descended(muon, {4, 6}));
  EXPECT_EQ(descended(muon, {4, 3}, "words/embeddings"), descended(adamw, {4, 3}));
  EXPECT_EQ(descended(muon, {4, 3}, "logits/kernel"), descended(adamw, {4, 3}));
  EXPECT_EQ(descended(muon, {4, 1}), descended(adamw, {4, 1}));
  EXPECT_TRUE(rejects([] { optimizers::muon({.ns_steps = 0}); }, {"muon", "ns_steps"}));
}

TEST(Muon, RanksThatShareOutTheUpdatesGiveTheSameBits) {
  const ScratchDir dir;
  const auto train = [&](Communicator& communicator, const std::string& model) {
    RunConfig config = config_in(dir / model);
    config.communicator = {std::shared_ptr<void>(), &communicator};
    DnnClassifier({.hidden_units = {130, 96, 200},
                   .n_classes = 3,
                   .optimizer = optimizers::muon({.global_clipnorm = 0.1})},
                  config)
        .train(labelled_rows(30).shuffle().batch(16), {.steps = 4});
  };
  train(*single_process(), "one");
  for (const auto& [ranks, hosts] : {std::pair{3, 1}, {4, 2}}) {
    on_thread_ranks(
        ranks, [&](Communicator& communicator) { train(communicator, detail::cat(ranks)); }, hosts);
    EXPECT_TRUE(same_run(dir / detail::cat(ranks), dir / "one", 4));
  }
}

}  // namespace
}  // namespace lockstep::test
