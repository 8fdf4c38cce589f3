#include <algorithm>
#include <cmath>
#include <set>

#include "lockstep/detail/devices.h"
#include "lockstep/detail/trace.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/gan_losses.h"
#include "lockstep/gradients.h"
#include "lockstep/layers.h"
#include "lockstep/spectral_norm.h"
#include "support/model_files.h"
#include "support/rejects.h"

namespace lockstep::test {
namespace {

using gan::Loss;
using Build = std::function<Tensor(const Scope&)>;

Tensor exact(Dims dims, const Numbers& values) { return constant(Array(std::move(dims), values)); }

/// The value at the last of `steps` steps, in float64 on the reference back end.
Numbers value_of(const Build& build, int steps = 1) {
  const auto trace = std::make_shared<detail::Trace>(Mode::train, DType::float64);
  const Tensor output = build(trace->root());
  const detail::Target target = detail::make_target("reference", 1);
  const auto store = std::make_shared<detail::VariableStore>(target.device);
  const detail::Graph initialization = trace->initialization();
  for (const detail::Update& update : initialization.updates())
    store->declare(update.variable, detail::type_of(update.value));
  const Array clock = detail::clock_value(1, 0, 0);
  const std::array feeds = {&clock};
  detail::Program(initialization, {detail::kClockInput}, target, store).run(1, feeds, nullptr);
  detail::Program step(detail::Graph({output}, trace->updates()), {detail::kClockInput}, target, store);
  while (--steps > 0) step.run(1, feeds, nullptr);
  return numbers(copy_of(step.run(1, feeds, nullptr).front()));
}

Numbers value_of(const Tensor& constant_tensor) {
  return value_of([&](const Scope&) { return constant_tensor; });
}

/// Checks the gradient of `loss` with respect to its argument against central differences.
void expect_gradient(const std::function<Tensor(const Scope&, const Tensor&)>& loss, const Dims& dims,
                     int steps = 1) {
  constexpr double kStep = 1e-5;
  Numbers point = numbers(noise(dims, 3));
  for (double& value : point) value -= 0.5;
  Numbers expected;
  for (std::size_t at = 0; at < point.size(); ++at) {
    const auto moved = [&](double by) {
      Numbers other = point;
      other[at] += by;
      return value_of([&](const Scope& scope) { return loss(scope, exact(dims, other)); }, steps)[0];
    };
    expected.push_back((moved(kStep) - moved(-kStep)) / (2 * kStep));
  }
  const Numbers found = value_of(
      [&](const Scope& scope) {
        const Tensor x = exact(dims, point);
        return gradients(loss(scope, x), {x}).front();
      },
      steps);
  EXPECT_GT(std::abs(expected.front()), 1e-4);
  EXPECT_TRUE(near(found, expected, 1e-6));
}

TEST(GanLosses, MatchTheirFormulasOnProbabilities) {
  const Tensor real = exact({2, 1}, {2, -0.5});
  const Tensor fake = exact({2, 1}, {0.25, -3});
  const auto p = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  const auto entropy = [&](double target, double a, double b) {
    return -(target * std::log(p(a) * p(b)) + (1 - target) * std::log((1 - p(a)) * (1 - p(b)))) / 2;
  };
  struct Case {
    Loss loss;
    double smoothing, discriminator, generator;
  };
  // The mean logits are 0.75 and -1.375.
  for (const auto& [loss, smoothing, discriminator, generator] : std::vector<Case>{
           {Loss::minimax, 0, entropy(1, 2, -0.5) + entropy(0, 0.25, -3), -entropy(0, 0.25, -3)},
           {Loss::paired_relativistic, 0, entropy(1, 1.75, 2.5), entropy(0, 1.75, 2.5)},
           {Loss::non_saturating, 0.25, entropy(0.75, 2, -0.5) + entropy(0, 0.25, -3), entropy(1, 0.25, -3)},
           {Loss::least_squares, 0, 3.078125, 4.140625},
           {Loss::least_squares, 0.25, 3.046875, 4.140625},
           {Loss::wasserstein, 0, -2.125, 1.375},
           {Loss::hinge, 0, 1.375, 1.375},
           {Loss::relativistic, 0.1, entropy(0.9, 3.375, 0.875) + entropy(0, -0.5, -3.75),
            entropy(1, -0.5, -3.75) + entropy(0, 3.375, 0.875)}}) {
    SCOPED_TRACE(static_cast<int>(loss));
    EXPECT_NEAR(value_of(gan::discriminator_loss(loss, real, fake, smoothing))[0], discriminator, 1e-12);
    EXPECT_NEAR(value_of(gan::generator_loss(loss, fake, real))[0], generator, 1e-12);
  }
  EXPECT_TRUE(rejects([&] { gan::discriminator_loss(Loss::hinge, real, fake, 0.1); }, {"label_smoothing"}));
}

TEST(GanPenalties, OfAQuadraticAreAsWorkedOutByHand) {
  const Tensor x = exact({2, 2}, {3, 4, 0, 2});  // the gradients are x, with norms of 5 and 2
  const Tensor logits = sum(square(x), {1}) / 2;
  EXPECT_NEAR(value_of(gan::gradient_penalty(logits, x))[0], (16 + 1) / 2.0, 1e-9);
  EXPECT_NEAR(value_of(gan::r1_penalty(logits, x))[0], (25 + 4) / 4.0, 1e-9);
  const Tensor c = exact({2, 1}, {1, 3});
  EXPECT_NEAR(value_of(gan::matching_penalty(logits + sum(square(c), {1}) / 2, x, {c}))[0],
              (std::pow(25 + 1, 3) + std::pow(4 + 9, 3)) / 2, 1e-9);
}

TEST(AdaptiveAugmentation, RisesWhileTheDiscriminatorKnowsRealSamplesAndStaysAProbability) {
  const auto chance_after = [](int steps, Loss loss, double real, double fake) {
    return value_of(
        [&](const Scope& scope) {
          gan::AdaptiveAugmentation{.target = 0.2, .images = 20}.adapt(
              scope, loss, exact({2, 1}, {real, real}), exact({2, 1}, {fake, fake}));
          return gan::AdaptiveAugmentation::chance(scope);
        },
        steps)[0];
  };
  EXPECT_NEAR(chance_after(3, Loss::hinge, 0.3, 5), 0.3, 1e-6);
  EXPECT_EQ(chance_after(30, Loss::hinge, 0.3, 5), 1);
  EXPECT_EQ(chance_after(3, Loss::least_squares, 0.3, 0), 0);
  EXPECT_EQ(chance_after(3, Loss::paired_relativistic, 0.3, 5), 0);
  EXPECT_NEAR(chance_after(3, Loss::paired_relativistic, -1, -2), 0.3, 1e-6);
}

TEST(AdaptiveAugmentation, ChangesTheShareOfImagesThatItsChanceSays) {
  const Numbers changed = value_of([](const Scope& scope) {
    const Tensor images = full({4000, 2, 2, 3}, 0.25, DType::float64);
    const Tensor seen = gan::augment(scope, images, {.color = true}, constant(0.3));
    return mean(cast(any(not_equal(seen, images), {1, 2, 3}), DType::float64));
  });
  EXPECT_NEAR(changed[0], 0.3, 0.03);
}

TEST(GanPenalties, MatchFiniteDifferencesThroughConvolutionAndBatchNorm) {
  for (const auto penalty : {gan::gradient_penalty, gan::r1_penalty}) {
    expect_gradient(
        [&](const Scope& scope, const Tensor& kernel) {
          const Tensor images = constant(noise({3, 4, 4, 2}).cast(DType::float64));
          Tensor x =
              layers::batch_norm(scope, conv2d(images, kernel, {.strides = 2, .padding = Padding::same}));
          x = layers::conv2d(scope, leaky_relu(x, 0.2),
                             {.filters = 2, .kernel_size = 2, .activation = "tanh"});
          return penalty(layers::dense(scope, layers::flatten(x), {.units = 1}), images);
        },
        {3, 3, 2, 2});
  }
}

TEST(GanPenalties, HaveAFiniteGradientWhereTheDiscriminatorIsFlat) {
  for (const auto penalty : {gan::gradient_penalty, gan::r1_penalty}) {
    const Tensor x = exact({2, 2}, {1, 2, 3, 4});
    const Tensor kernel = exact({2, 1}, {0, 0});
    EXPECT_EQ(value_of(gradients(penalty(matmul(x, kernel), x), {kernel}).front()), (Numbers{0, 0}));
  }
}

/// Of a dense layer that is shown the identity, so it gives the kernel that it computes with.
Tensor normalized_kernel(const Scope& scope, const Numbers& kernel, Tensor* stored = nullptr) {
  const auto start = [&](const RandomKey&, const Shape&, DType) { return exact({2, 2}, kernel); };
  Tensor result = spectral_norm(scope.in("network"), [&](const Scope& network) {
    return layers::dense(network, exact({2, 2}, {1, 0, 0, 1}), {.units = 2, .kernel_initializer = start});
  });
  if (stored != nullptr) *stored = scope.variables().front().value();
  return result;
}

TEST(SpectralNorm, DividesByTheLargestSingularValueAndIsDifferentiatedThroughIt) {
  // For [[a, b], [c, d]] that is the mean of the two lengths below.
  const auto largest = [](const Numbers& m) {
    return (std::hypot(m[0] + m[3], m[2] - m[1]) + std::hypot(m[0] - m[3], m[2] + m[1])) / 2;
  };
  const Numbers kernel = {3, 0, 4, 5};
  const double root = std::sqrt(45);
  EXPECT_TRUE(near(value_of([&](const Scope& scope) { return normalized_kernel(scope, kernel); }, 20),
                   {3 / root, 0, 4 / root, 5 / root}, 1e-9));
  Numbers expected;
  for (std::size_t at = 0; at < kernel.size(); ++at) {
    Numbers up = kernel, down = kernel;
    up[at] += 1e-6;
    down[at] -= 1e-6;
    expected.push_back(((12 + 1e-6) / largest(up) - (12 - 1e-6) / largest(down)) / 2e-6);
  }
  const auto gradient = [&](const Scope& scope) {
    Tensor stored;
    const Tensor total = sum(normalized_kernel(scope, kernel, &stored));
    return gradients(total, {stored}).front();
  };
  EXPECT_TRUE(near(value_of(gradient, 20), expected, 1e-6));
  EXPECT_EQ(value_of([](const Scope& scope) { return normalized_kernel(scope, Numbers(4)); }, 2), Numbers(4));
}

TEST(Augmentation, ShiftsAndCutsEachPictureOnItsOwn) {
  constexpr std::int64_t kCount = 100, kPixels = 64;
  Numbers dots(kCount * kPixels);
  for (std::int64_t index = 0; index < kCount; ++index) dots[index * kPixels + 3 * 8 + 4] = 1;
  const Numbers shifted = value_of([&](const Scope& scope) {
    return gan::augment(scope, exact({kCount, 8, 8, 1}, dots), {.translation = true});
  });
  std::multiset<std::size_t> places;
  for (std::size_t at = 0; at < shifted.size(); ++at) {
    if (shifted[at] != 0) places.insert(at % kPixels);
  }
  EXPECT_EQ(places.size(), kCount);
  EXPECT_EQ(std::set(places.begin(), places.end()),
            (std::set<std::size_t>{19, 20, 21, 27, 28, 29, 35, 36, 37}));

  const Numbers cut = value_of([&](const Scope& scope) {
    const Tensor white = full({kCount, 8, 8, 1}, 1, DType::float64);
    return sum(1 - gan::augment(scope, white, {.cutout = true}), {1, 2, 3});
  });
  EXPECT_EQ(std::ranges::max(cut), 16);
  EXPECT_EQ(std::ranges::min(cut), 4);  // in a corner
}

TEST(Augmentation, PassesGradientsToThePicture) {
  expect_gradient(
      [](const Scope& scope, const Tensor& images) {
        return sum(square(gan::augment(scope, images, {.color = true, .translation = true, .cutout = true})));
      },
      {1, 4, 4, 2});
}

}  // namespace
}  // namespace lockstep::test
