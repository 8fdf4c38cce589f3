#include "lockstep/gan_estimator.h"

#include "lockstep/detail/node.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace {

using detail::reject;

constexpr const char* kGenerator = "generator";
constexpr const char* kAveragedGenerator = "averaged_generator";
constexpr const char* kDiscriminator = "discriminator";

Tensor loss_as_real(const Tensor& logits) { return mean(softplus(-logits)); }
Tensor loss_as_fake(const Tensor& logits) { return mean(softplus(logits)); }

/// Each row gets the conditions of the row before it in the global batch.
Features mismatched(const Features& conditions) {
  std::vector<Features::Feature> shifted(conditions.begin(), conditions.end());
  for (Features::Feature& feature : shifted) feature.tensor = roll(feature.tensor, 1, 0);
  return Features(std::move(shifted), "conditions");
}

/// Moving statistics are averaged like the weights, or they would not fit them.
void update_average(const Scope& root, double decay) {
  const Scope source = root.in(kGenerator);
  const Scope averaged = root.in(kAveragedGenerator);
  const detail::OriginGuard origin({.layer = averaged.path()});
  for (const Variable& variable : source.variables()) {
    const Tensor value = variable.value();
    const auto same_start = [&](const RandomKey&, const Shape&, DType) { return variable.initial_value(); };
    const Variable average = averaged.variable(variable.name().substr(source.path().size() + 1),
                                               value.shape(), value.dtype(), {same_start, false});
    average.assign(is_floating(value.dtype()) ? average.value() + (value - average.value()) * (1 - decay)
                                              : value);
  }
}

struct Gan {
  GeneratorFn generator_fn;
  DiscriminatorFn discriminator_fn;
  GanOptions options;

  EstimatorSpec operator()(const Scope& scope, const Features& features, const Features& /*labels*/) const {
    const Features conditions = conditions_in(features);
    const Tensor fake = generate(scope, conditions);
    const Tensor real = real_sample(scope, features, fake);
    if (scope.mode() == Mode::predict)
      return {.predictions = {{options.sample, options.pixels ? (fake + 1) * 0.5 : fake}}};

    const auto discriminator_loss = [=, this] {
      return loss_of_discriminator(scope, real, fake, conditions);
    };
    const auto generator_loss = [=, this] { return loss_as_real(judge(scope, fake, conditions)); };
    if (scope.mode() == Mode::eval) {
      const Tensor loss = discriminator_loss();
      const Shape rows = {Dim::batch()};
      return {.loss = loss,
              .metrics = {{"discriminator_loss", metrics::mean(broadcast_to(loss, rows))},
                          {"generator_loss", metrics::mean(broadcast_to(generator_loss(), rows))}}};
    }
    const auto average = [scope, decay = options.generator_average] {
      if (decay > 0) update_average(scope, decay);
    };
    return {.phases = {{kDiscriminator, discriminator_loss, options.discriminator_optimizer, kDiscriminator},
                       {kGenerator, generator_loss, options.generator_optimizer, kGenerator, average}}};
  }

  Features conditions_in(const Features& features) const {
    std::vector<Features::Feature> conditions;
    for (const Features::Feature& feature : features) {
      if (feature.name != options.sample) conditions.push_back(feature);
    }
    if (conditions.empty() && options.mismatch_weight > 0)
      reject("a mismatch_weight needs conditions to mismatch");
    return Features(std::move(conditions), "conditions");
  }

  Tensor generate(const Scope& scope, const Features& conditions) const {
    const Tensor noise =
        random_normal(scope.in("noise").random(), {Dim::batch(), options.noise_size}, scope.float_type());
    const bool averaged = !scope.training() && options.generator_average > 0;
    return generator_fn(scope.in(averaged ? kAveragedGenerator : kGenerator), noise, conditions);
  }

  Tensor real_sample(const Scope& scope, const Features& features, const Tensor& fake) const {
    const Tensor& given = features[options.sample];
    if (given.shape() != fake.shape()) {
      reject("the feature '", options.sample, "' has the shape ", given.shape(), ", but the generator makes ",
             fake.shape());
    }
    if (options.pixels && !is_floating(given.dtype())) {
      reject("the feature '", options.sample, "' is ", given.dtype(),
             ", expected real-valued pixels in [0, 1]");
    }
    const Tensor real = cast(given, scope.float_type());
    return options.pixels ? real * 2 - 1 : real;
  }

  Tensor judge(const Scope& scope, const Tensor& sample, const Features& conditions) const {
    const Reuse reuse = scope.in(kDiscriminator).variables().empty() ? Reuse::no : Reuse::yes;
    return discriminator_fn(scope.in(kDiscriminator, reuse), sample, conditions);
  }

  // The two calls on real samples repeat whatever does not depend on the conditions; the compiler merges
  // that.
  Tensor loss_of_discriminator(const Scope& scope, const Tensor& real, const Tensor& fake,
                               const Features& conditions) const {
    const double weight = options.mismatch_weight;
    Tensor loss = loss_as_real(judge(scope, real, conditions));
    if (weight > 0) loss = loss + loss_as_fake(judge(scope, real, mismatched(conditions))) * weight;
    return loss + loss_as_fake(judge(scope, fake, conditions)) * (1 - weight);
  }
};

}  // namespace

GanEstimator::GanEstimator(GeneratorFn generator_fn, DiscriminatorFn discriminator_fn,
                           const GanOptions& options, RunConfig config)
    : Estimator(Gan{std::move(generator_fn), std::move(discriminator_fn), options}, std::move(config)) {
  if (options.noise_size < 1) reject("expected a noise_size of 1 or more, found ", options.noise_size);
  for (const auto& [name, value] : {std::pair{"mismatch_weight", options.mismatch_weight},
                                    {"generator_average", options.generator_average}}) {
    const bool in_range = value >= 0 && value < 1;
    if (!in_range) reject("expected a ", name, " in [0, 1), found ", value);
  }
}

Array GanEstimator::generate(std::int64_t count) const {
  return std::move(predict(detail::empty_rows(count)).arrays.front().array);
}

}  // namespace lockstep
