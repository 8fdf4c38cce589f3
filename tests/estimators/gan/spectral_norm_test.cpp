// Which weights spectral norm divides.

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/trace.h"
#include "support/models.h"

namespace lockstep::test {
namespace {

Tensor variable(const Scope& scope, const char* name, const Shape& shape, double value) {
  return scope.variable(name, shape, {initializers::constant(value)}).value();
}

Tensor times_five(const Scope& scope, const Tensor& x) {
  return layers::dense(scope, x, {.units = 1, .kernel_initializer = initializers::constant(5)});
}

class SpectralNormCoverage : public testing::Test {
 protected:
  /// The discriminator's slope in the last step. Real samples are 1, generated ones 0, and nothing is
  /// learned, so that is minus the Wasserstein loss.
  double gain(const std::function<Tensor(const Scope&, const Tensor&)>& discriminator,
              const char* model = "model", std::int64_t steps = 1) const {
    const Optimizer still = optimizers::sgd({.learning_rate = 0});
    GanEstimator(
        [](const Scope& scope, const Tensor& z, const Features&) { return 0 * times_five(scope, z); },
        [&](const Scope& scope, const Tensor& x, const Features&) { return discriminator(scope, x); },
        {.generator_optimizer = still,
         .discriminator_optimizer = still,
         .pixels = false,
         .loss = gan::Loss::wasserstein,
         .discriminator_spectral_norm = true},
        config_in(dir_ / model))
        .train(data::from_arrays({{"image", Array({2, 1}, std::vector<float>{1, 1})}}).batch(2),
               {.steps = steps});
    return -training_log(dir_ / model).at("discriminator_loss").back();
  }

  static Tensor on_backbone(const Scope& scope, const Tensor& x, bool frozen) {
    const Scope backbone = scope.in("backbone");
    return times_five(scope, times_five(frozen ? backbone.frozen() : backbone, x));
  }
  static Tensor frozen(const Scope& scope, const Tensor& x) { return on_backbone(scope, x, true); }
  static Tensor thawed(const Scope& scope, const Tensor& x) { return on_backbone(scope, x, false); }

  ScratchDir dir_;
};

TEST_F(SpectralNormCoverage, LeavesAFrozenKernelAloneUntilItTrains) {
  EXPECT_NEAR(gain(frozen, "model", 2), 5, 1e-5);
  EXPECT_NEAR(gain(thawed, "model", 3), 1, 1e-5);
}

TEST_F(SpectralNormCoverage, AKernelThatWasTrainedUnderItKeepsItsScaleWhenFrozen) {
  EXPECT_NEAR(gain(thawed), 1, 1e-5);
  EXPECT_NEAR(gain(frozen, "model", 2), 1, 1e-5);
}

TEST_F(SpectralNormCoverage, TakesOwnVariablesByTheirUse) {
  const auto matrix = [](const Scope& scope, const Tensor& x) {
    return matmul(x, variable(scope, "w", {1, 1}, 5));
  };
  EXPECT_NEAR(gain(matrix, "matrix"), 1, 1e-5);
  const auto vector = [](const Scope& scope, const Tensor& x) {
    return matmul(x, reshape(variable(scope, "v", {1}, 5), {1, 1}));
  };
  EXPECT_NEAR(gain(vector, "vector"), 1, 1e-5);
  const auto scaled_filter = [](const Scope& scope, const Tensor& x) {
    const Tensor filter = variable(scope, "filter", {1, 1, 1, 1}, 5) * variable(scope, "gain", {}, 3);
    return reshape(conv2d(reshape(x, {Dim::batch(), 1, 1, 1}), filter), x.shape());
  };
  EXPECT_NEAR(gain(scaled_filter, "filter"), 3, 1e-5);
  const auto with_scale = [](const Scope& scope, const Tensor& x) {
    return times_five(scope, x * variable(scope, "scale", {1, 1}, 7));
  };
  EXPECT_NEAR(gain(with_scale, "scale"), 7, 1e-5);
}

TEST_F(SpectralNormCoverage, LeavesAReferenceBatchAlone) {
  const auto trace = std::make_shared<detail::Trace>(Mode::eval);
  spectral_norm(trace->root().in("net"), [](const Scope& scope) {
    const Tensor x = detail::input("x", {DType::float32, {Dim::batch(), 3}});
    return layers::virtual_batch_norm(scope,
                                      times_five(scope, layers::reference_batch(scope, x, {.size = 2})));
  });
  std::vector<std::string> vectors;
  for (const Variable& made : trace->variables()) {
    if (made.name().ends_with("singular_vector")) vectors.push_back(made.name());
  }
  EXPECT_EQ(vectors, std::vector<std::string>{"net/dense/kernel/singular_vector"});
}

TEST_F(SpectralNormCoverage, IsRefusedWhereItCoversNothing) {
  const auto no_kernel = [](const Scope& scope, const Tensor& x) {
    return times_five(scope.frozen(), x) * variable(scope, "scale", {}, 2);
  };
  EXPECT_TRUE(rejects([&] { gain(no_kernel); }, {"spectral_norm would do nothing in 'discriminator'"}));
}

}  // namespace
}  // namespace lockstep::test
