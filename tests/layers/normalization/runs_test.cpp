// The normalisations in whole runs, from C++ and from job files.

#include <cmath>

#include "support/models.h"
#include "support/workspace.h"

namespace lockstep::test {
namespace {

class NormalizedJobs : public Workspace {
 protected:
  /// A job whose hidden layers are given.
  static Names train(std::string_view layers, const Names& more = {}) {
    Names args = {"train", "dnn.yaml", "train.batch_size=8",
                  cat("estimator={type: model, loss: sparse_categorical_crossentropy, layers: [", layers,
                      ", {type: flatten}, {type: dense, units: 3, activation: softmax}]}")};
    args.insert(args.end(), more.begin(), more.end());
    return args;
  }

  double loss_of(const Names& args, int ranks = 0) const {
    const std::string out = run(args, ranks).out;
    return std::stod(out.substr(out.find("\"loss\"") + 7));
  }
};

TEST_F(NormalizedJobs, EveryKindTrainsAlikeOnRanksAndResumes) {
  const char* layers =
      "{type: reference_batch, size: 5}, {type: dense, units: 4}, {type: virtual_batch_normalization}, "
      "{type: model, recompute: true, layers: [{type: dense, units: 4}, {type: dropout, rate: 0.3}, "
      "{type: batch_normalization, num_virtual_batches: 4}]}, "
      "{type: group_normalization, groups: 2}, {type: instance_normalization}";
  const double alone = loss_of(train(layers, {"model_dir=alone", "train.recalibrate=true"}));
  run(train(layers, {"train.steps=2"}));
  EXPECT_NEAR(loss_of(train(layers, {"train.recalibrate=true"}), 3), alone, 2e-5);
  EXPECT_GT(std::abs(loss_of(train(layers, {"model_dir=stale"})) - alone), 2e-4);
  run({"predict", "model", "--input", "x.npy", "--output", "out.npz"});
}

TEST_F(NormalizedJobs, RefusesVirtualBatchesThatDoNotDivideTheBatch) {
  EXPECT_TRUE(
      refuses(train("{type: batch_normalization, num_virtual_batches: 3}"),
              {"'batch_normalization'", "num_virtual_batches that divides the batch of 8 rows, found 3"}));
  EXPECT_TRUE(
      refuses(train("{type: batch_normalization, num_virtual_batches: -4}"), {"num_virtual_batches", "-4"}));
  EXPECT_TRUE(
      refuses(train("{type: dense, units: 2}", {"train.recalibrate=true"}), {"nothing to recalibrate"}));
  EXPECT_FALSE(fs::exists(dir_ / "model" / "checkpoints"));
}

TEST_F(NormalizedJobs, RefusesAReferenceBatchThatTheFirstBatchCannotFill) {
  EXPECT_TRUE(refuses(train("{type: reference_batch, size: 9}, {type: virtual_batch_normalization}"),
                      {"'reference_batch'", "to 8 or less"}));
  run(train("{type: reference_batch, size: 8}, {type: virtual_batch_normalization}"));
}

TEST_F(NormalizedJobs, RecalibratesALayerThatIsUsedTwice) {
  const char* layers =
      "{type: batch_normalization, name: twice, training: false}, {type: reuse, layer: twice, name: again}";
  EXPECT_NE(loss_of(train(layers, {"train.recalibrate=true"})), loss_of(train(layers, {"model_dir=stale"})));
}

TEST_F(NormalizedJobs, VirtualBatchNormRefusesAMask) {
  EXPECT_TRUE(
      refuses(train("{type: reference_batch, size: 4}, {type: masking}, {type: virtual_batch_normalization}"),
              {"layers[2]", "does not go with a mask"}));
}

TEST_F(NormalizedJobs, MixedPrecisionStaysCloseAndSaysWhenItComputesInFloat32) {
  const char* layers =
      "{type: dense, units: 8}, {type: batch_normalization}, {type: dense, units: 8, activation: relu}";
  const double full = loss_of(train(layers));
  const double mixed = loss_of(train(layers, {"model_dir=mixed", "precision=mixed_bfloat16"}));
  EXPECT_NE(mixed, full);
  EXPECT_NEAR(mixed, full, 0.02);

  Names without = train(layers, {"model_dir=without", "precision=mixed_bfloat16"});
  without.insert(without.begin(), {"env", "ONEDNN_MAX_CPU_ISA=AVX2", LOCKSTEP});
  const CommandResult result = run_command(without, 0, dir_.path());
  EXPECT_TRUE(mentions(result.err, {"no kernels for bfloat16", "computes in float32"}));
  EXPECT_NEAR(std::stod(result.out.substr(result.out.find("\"loss\"") + 7)), mixed, 2e-3);
}

// The pairs have the means 1, 12, 103 and 1004, and the variances 1, 4, 9 and 16.
TEST(Recalibration, MeasuresGhostBatchNormInItsVirtualBatches) {
  const ScratchDir dir;
  const Dataset rows =
      data::from_arrays({{"x", Array({8, 1}, std::vector<float>{0, 2, 10, 14, 100, 106, 1000, 1008})}})
          .batch(4);
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor y = layers::batch_norm(scope, features.only(), {.virtual_batch_size = 2});
    return EstimatorSpec{.predictions = {{"y", y}}, .loss = mean(y), .optimizer = optimizers::sgd()};
  };
  for (const int ranks : {1, 3}) {
    on_ranks(ranks, config_in(dir / cat(ranks)), [&](const RunConfig& config) {
      Estimator(model_fn, config).train(rows, {.steps = 1, .recalibrate = true});
    });
    const Table variables = stored_variables(dir / cat(ranks), 1);
    EXPECT_TRUE(near(variables.at("batch_normalization/moving_mean"), {280}));
    EXPECT_TRUE(near(variables.at("batch_normalization/moving_variance"), {7.5}));
  }
}

TEST(Recalibration, GivesTheMomentsOfTheWholeDataSet) {
  const ScratchDir dir;
  const Array x = noise({11, 3, 2});
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) {
    const Tensor dropped = layers::dropout(scope, features.only(), {.rate = 0.5});
    const Tensor y = layers::batch_norm(scope, dropped, {.epsilon = 1e-12, .center = false});
    const Tensor frozen = layers::batch_norm(scope.frozen(), features.only(), {.epsilon = 1e-12});
    const Tensor pinned = layers::batch_norm(scope.with_training(false), features.only(), {.epsilon = 1e-12});
    return EstimatorSpec{.predictions = {{"y", y}, {"frozen", frozen}, {"pinned", pinned}},
                         .loss = mean(y + pinned) * 0,
                         .optimizer = optimizers::sgd()};
  };
  for (const int ranks : {1, 3}) {
    on_ranks(ranks, config_in(dir / cat(ranks)), [&](const RunConfig& config) {
      const Estimator estimator(model_fn, config);
      estimator.train(data::from_arrays({{"x", noise({11, 3, 2}, 7)}}).batch(4), {.steps = 2});
      const Dataset rows = data::from_arrays({{"x", x}}).batch(4);
      estimator.recalibrate(rows);
      const Predictions found = estimator.predict(rows);
      std::array<double, 2> sums{};
      std::array<double, 2> squares{};
      for (std::int64_t at = 0; at < x.size(); ++at) {
        sums[at % 2] += found["y"].at(at);
        squares[at % 2] += std::pow(found["y"].at(at), 2);
      }
      for (const double sum : sums) EXPECT_NEAR(sum, 0, 1e-4);
      for (const double sum : squares) EXPECT_NEAR(sum, 33, 1e-3);
      EXPECT_EQ(found["frozen"], x);
      EXPECT_EQ(found["pinned"], x);
      EXPECT_EQ(estimator.train(rows, {.steps = 3}), 3);
    });
  }
}

}  // namespace
}  // namespace lockstep::test
