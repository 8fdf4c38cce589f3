#include <algorithm>

#include "support/command.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

using Kernel = Explanation::Kernel;

constexpr const char* kMarkup = R"(<b>"x" & \N)";

/// Three blocks, of which the last two are alike.
EstimatorSpec blocks(const Scope& scope, const Features& features, const Features& labels) {
  Tensor x = features[kMarkup];
  for (const char* name : {"net/a", "net/b", "net/c"}) {
    const Scope block = scope.in(name);
    x = relu(layers::batch_norm(
        block, layers::conv2d(block, x, {.filters = 8, .kernel_size = 3, .padding = Padding::same})));
  }
  const Tensor y = layers::dense(scope, layers::flatten(x), {.units = 1});
  if (scope.mode() == Mode::predict) return {.predictions = {{"y", y}}};
  return {.loss = mean(square(y - labels.only())), .optimizer = optimizers::sgd()};
}

class Explaining : public testing::Test {
 protected:
  static std::vector<Kernel> convolutions_in(const Explanation& explanation) {
    std::vector<Kernel> kernels = explanation.kernels();
    std::erase_if(kernels,
                  [](const Kernel& kernel) { return std::ranges::count(kernel.ops, "conv2d") == 0; });
    return kernels;
  }

  ScratchDir dir_;
  Dataset rows_ = data::from_arrays({{kMarkup, noise({10, 6, 6, 3})}}, {{"y", noise({10, 1})}}).batch(4);
  Estimator estimator_{blocks, config_in(dir_ / "model")};
};

TEST_F(Explaining, ConvolutionBatchNormAndReluAreOneKernelForPredict) {
  estimator_.train(rows_, {.steps = 1});
  const Explanation explanation = Predictor(estimator_.config()).explain(4);
  ASSERT_EQ(convolutions_in(explanation).size(), 3);
  for (const Kernel& kernel : convolutions_in(explanation))
    EXPECT_EQ(std::ranges::count(kernel.ops, "leaky_relu"), 1);
  EXPECT_EQ(std::ranges::count(explanation.kernels(), false, &Kernel::once), 4) << explanation.text();
  EXPECT_TRUE(explanation.fallbacks().empty());
}

TEST_F(Explaining, IdenticalLayersHaveOneSignature) {
  const std::vector<Kernel> convolutions = convolutions_in(estimator_.explain(rows_));
  ASSERT_EQ(convolutions.size(), 3);
  EXPECT_EQ(convolutions[2].layer, "net/c/conv2d");
  EXPECT_NE(convolutions[0].signature, convolutions[1].signature);
  EXPECT_EQ(convolutions[1].signature, convolutions[2].signature);
}

TEST_F(Explaining, TheStepCompilesOnceForEachBatchSize) {
  std::vector<std::int64_t> counts;
  estimator_.train(
      rows_,
      {.steps = 30, .hooks = {after_step([&](TrainContext& run) { counts.push_back(run.compilations()); })}});
  EXPECT_EQ(counts[1], 1);
  EXPECT_EQ(counts.back(), 2);  // an epoch ends with two rows
}

TEST_F(Explaining, ListsTheLayers) {
  const std::vector<Explanation::Layer> found = estimator_.explain(rows_).layers();
  ASSERT_EQ(found.size(), 7);
  EXPECT_EQ(found[0].path, "net/a/conv2d");
  EXPECT_EQ(found[0].output, (Shape{Dim::batch(), 6, 6, 8}));
  EXPECT_EQ(found[0].trainable_parameters, 3 * 3 * 3 * 8 + 8);
  EXPECT_EQ(found[1].other_parameters, 16);
}

TEST(ExplainingACustomLayer, CountsItsVariablesAndNotTheOptimizers) {
  const auto model_fn = [](const Scope& scope, const Features& features, const Features&) -> EstimatorSpec {
    const Tensor gate = scope.in("own").variable("gate", {3, 5}).value();
    const Tensor shift = scope.variable("shift", {5}, {.trainable = false}).value();
    const Tensor y = layers::dense(scope, matmul(features.only(), gate) + shift, {.units = 2});
    return {.predictions = {{"y", y}}, .loss = mean(y), .optimizer = optimizers::adam()};
  };
  const ScratchDir dir;
  const Estimator estimator(model_fn, {.model_dir = dir / "run", .quiet = true});
  const Dataset rows = data::from_arrays({{"x", Array(DType::float32, {4, 3})}}).batch(4);
  estimator.train(rows, {.steps = 1});
  for (const Explanation& found : {estimator.explain(rows), Predictor::load(dir / "run").explain(4)})
    EXPECT_TRUE(mentions(found.text(), {"own/gate", "Parameters: 27 trainable, 5 not trainable"}));
}

TEST_F(Explaining, ThePlotIsAChainInNestedScopesWithNamesAsText) {
  const std::string dot = estimator_.explain(rows_).dot();
  EXPECT_EQ(occurrences(dot, "subgraph"), 4);
  EXPECT_EQ(occurrences(dot, " -> "), 7);
  EXPECT_TRUE(
      mentions(dot, {"n7 -> n0\n", "n0 -> n1\n", "n5 -> n6\n", "[B, 6, 6, 8]", R"(<b>\"x\" &amp; \\N)"}));
}

}  // namespace
}  // namespace lockstep::test
