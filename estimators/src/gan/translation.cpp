#include "gan/loss_terms.h"
#include "gan_quality/quality.h"
#include "lockstep/detail/gan_inputs.h"
#include "lockstep/detail/generation.h"
#include "lockstep/detail/text.h"
#include "lockstep/translation_gans.h"
#include "lockstep/weight_average.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

Tensor signed_images(const Scope& scope, const Features& features, const char* name) {
  const Tensor& given = features[name];
  if (given.rank() != 3 && given.rank() != 4)
    reject("expected '", name, "' to be images of [batch, height, width, channels], found ", given.shape());
  return cast(given.rank() == 3 ? expand_dims(given, 3) : given, scope.float_type()) * 2 - 1;
}

Tensor unit_images(const Tensor& images) { return (images + 1) * 0.5; }
Tensor absolute_error(const Tensor& a, const Tensor& b) { return mean(abs(a - b)); }

/// One generator and the discriminator that judges its images, within one trace. Images are in [-1, 1].
class Direction {
 public:
  /// The networks live in "generator/NAME" and "discriminator/NAME".
  Direction(const Scope& root, const char* name, TranslationOptions options, Tensor from, Tensor to,
            bool is_paired)
      : input(std::move(from)),
        target(std::move(to)),
        root_(root.with_reuse(Reuse::automatic)),
        name_(name),
        options_(std::move(options)),
        conditions_(is_paired ? Features({{kInputImage, input}}) : Features()) {}

  Tensor translated(const Tensor& images) const {
    const Tensor made = options_.generator(root_.in(kGenerator).in(name_), images, target.dim(3).size());
    if (const Shape wanted = {images.dim(0), images.dim(1), images.dim(2), target.dim(3)};
        made.shape() != wanted)
      reject("expected the generator to make ", wanted, ", found ", made.shape());
    return made;
  }

  Tensor discriminator_loss(const Tensor& made) const {
    const Tensor on_real = logits(target);
    return gan::discriminator_loss(options_.loss, on_real, logits(made));
  }

  Tensor generator_loss(const Tensor& made) const {
    const Tensor on_real = gan::compares_with_real(options_.loss) ? logits(target) : Tensor();
    return gan::generator_loss(options_.loss, logits(made), on_real);
  }

  Tensor with_terms(const Tensor& loss, LossTerm::Network network, const Tensor& made) const {
    return with_loss_terms(
        root_, loss, options_.loss_terms, network,
        {unit_images(target), unit_images(made), Features({{kInputImage, unit_images(input)}}),
         [this](const Tensor& images) { return logits(images * 2 - 1); }});
  }

  Tensor input, target;

 private:
  Tensor logits(const Tensor& images) const {
    return options_.discriminator(root_.in(kDiscriminator).in(name_), images, conditions_);
  }

  Scope root_;
  const char* name_;
  TranslationOptions options_;
  Features conditions_;
};

class Translation {
 public:
  Translation(const TranslationOptions& options, const RunConfig& config) : options_(options) {
    if (!options.generator || !options.discriminator) reject("expected a generator and a discriminator");
    require_share("generator_average", options.generator_average);
    check_loss_terms(options.loss_terms);
    if (!options.feature_extractor.model.empty())
      extractor_ = std::make_shared<Extractor>(options.feature_extractor, config, true);
  }

 protected:
  Direction start(const Scope& scope, const Features& features, bool is_paired) const {
    if (options_.generator_average > 0) keep_average(scope.in(kGenerator), {options_.generator_average});
    const Tensor input = signed_images(scope, features, kInputImage);
    const Tensor target = signed_images(scope, features, kTargetImage);
    const bool has_same_size = input.dim(1) == target.dim(1) && input.dim(2) == target.dim(2);
    if (scope.mode() != Mode::predict && !has_same_size)
      reject("expected inputs and targets of one size, found ", input.shape(), " and ", target.shape());
    return {scope, kForward, options_, input, target, is_paired};
  }

  EstimatorSpec evaluation(const Direction& forward, const Tensor& made, const Tensor& loss) const {
    const Tensor real = unit_images(forward.target), fake = unit_images(made);
    EstimatorSpec spec{.loss = loss,
                       .metrics = {{"sliced_wasserstein_distance", sliced_wasserstein(real, fake, true)}}};
    if (extractor_) spec.metrics.merge(feature_metrics(extractor_, real, fake));
    return spec;
  }

  EstimatorSpec training(const Direction& forward, const Tensor& made,
                         const std::function<Tensor()>& discriminator_loss,
                         const std::function<Tensor()>& generator_loss) const {
    using enum LossTerm::Network;
    return {.phases = {{kDiscriminator,
                        [=] { return forward.with_terms(discriminator_loss(), discriminator, made); },
                        options_.discriminator_optimizer, kDiscriminator},
                       {kGenerator, [=] { return forward.with_terms(generator_loss(), generator, made); },
                        options_.generator_optimizer, kGenerator}}};
  }

 private:
  TranslationOptions options_;
  std::shared_ptr<const Extractor> extractor_;
};

class Pix2Pix : Translation {
 public:
  Pix2Pix(const ImageToImageOptions& options, const RunConfig& config)
      : Translation(options.gan, config), own_(options) {
    require_weights({{"l1_weight", own_.l1_weight}, {"perceptual_weight", own_.perceptual_weight}});
    if (own_.perceptual_weight > 0 && !own_.perceptual_network)
      reject("a perceptual_weight needs a perceptual_network");
  }

  EstimatorSpec operator()(const Scope& scope, const Features& features, const Features& /*labels*/) const {
    const Direction forward = start(scope, features, true);
    const Tensor made = forward.translated(forward.input);
    if (scope.mode() == Mode::predict) return {.predictions = {{kTargetImage, unit_images(made)}}};
    if (scope.mode() == Mode::eval) {
      const Tensor error = (made - forward.target) * 0.5;
      EstimatorSpec spec = evaluation(forward, made, mean(abs(error)));
      spec.metrics["mean_absolute_error"] = metrics::mean(abs(error));
      spec.metrics["mean_squared_error"] = metrics::mean(square(error));
      return spec;
    }
    Tensor distance = absolute_error(made, forward.target) * own_.l1_weight;
    if (own_.perceptual_network) {
      distance = distance + gan::perceptual_distance(scope.in("perceptual"), *own_.perceptual_network,
                                                     unit_images(made), unit_images(forward.target)) *
                                own_.perceptual_weight;
    }
    return training(
        forward, made, [=] { return forward.discriminator_loss(made); },
        [=] { return forward.generator_loss(made) + distance; });
  }

 private:
  ImageToImageOptions own_;
};

class Cycle : Translation {
 public:
  Cycle(const CycleGanOptions& options, const RunConfig& config)
      : Translation(options.gan, config), own_(options) {
    require_weights({{"cycle_weight", own_.cycle_weight}, {"identity_weight", own_.identity_weight}});
  }

  EstimatorSpec operator()(const Scope& scope, const Features& features, const Features& /*labels*/) const {
    const Direction forward = start(scope, features, false);
    const Tensor& input = forward.input;
    const Tensor& target = forward.target;
    if (input.dim(3) != target.dim(3))
      reject("a CycleGAN needs the same channels on both sides, found ", input.dim(3), " and ",
             target.dim(3));
    const Direction backward(scope, kBackward, own_.gan, target, input, false);
    const Tensor as_target = forward.translated(input);
    if (scope.mode() == Mode::predict) {
      return {.predictions = {{kForward, unit_images(as_target)},
                              {kBackward, unit_images(backward.translated(input))}}};
    }
    const Tensor as_input = backward.translated(target);
    const Tensor input_error = absolute_error(backward.translated(as_target), input);
    const Tensor cycle = input_error + absolute_error(forward.translated(as_input), target);
    if (scope.mode() == Mode::eval) {
      EstimatorSpec spec = evaluation(forward, as_target, cycle / 4);
      spec.metrics["cycle_error"] = metrics::mean(broadcast_to(spec.loss, {Dim::batch()}));
      spec.metrics["backward_sliced_wasserstein_distance"] =
          sliced_wasserstein(unit_images(input), unit_images(as_input), true);
      return spec;
    }
    Tensor distance = cycle * own_.cycle_weight;
    if (own_.identity_weight > 0) {
      distance = distance + absolute_error(forward.translated(target), target) * own_.identity_weight;
      distance = distance + absolute_error(backward.translated(input), input) * own_.identity_weight;
    }
    return training(
        forward, as_target,
        [=] {
          const Tensor first = forward.discriminator_loss(as_target);
          return first + backward.discriminator_loss(as_input);
        },
        [=] {
          const Tensor first = forward.generator_loss(as_target);
          return first + backward.generator_loss(as_input) + distance;
        });
  }

 private:
  CycleGanOptions own_;
};

}  // namespace
}  // namespace detail::inline libestimators

ImageToImageGan::ImageToImageGan(const ImageToImageOptions& options, const RunConfig& config)
    : Estimator(detail::Pix2Pix(options, config), config,
                detail::GanInputs({detail::kInputImage, detail::kTargetImage}, true)) {}

CycleGan::CycleGan(const CycleGanOptions& options, const RunConfig& config)
    : Estimator(detail::Cycle(options, config), config,
                detail::GanInputs({detail::kInputImage, detail::kTargetImage}, true)) {}

}  // namespace lockstep
