#include "gan/gan_graph.h"

#include "lockstep/detail/generation.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/trace.h"
#include "lockstep/losses.h"
#include "lockstep/ops.h"
#include "lockstep/spectral_norm.h"
#include "lockstep/weight_average.h"

namespace lockstep::detail::inline libestimators {
namespace {

/// Outside training the generator is built in the scope of its averages, so that its layers are named so.
constexpr const char* kAveragedGenerator = "averaged_generator";

Features all_but(const Features& features, const std::string& sample) {
  std::vector<Features::Feature> others;
  for (const Features::Feature& feature : features) {
    if (feature.name != sample) others.push_back(feature);
  }
  return Features(std::move(others), "conditions");
}

Tensor real_samples(const Scope& scope, const Tensor& given, const GanOptions& options) {
  const Tensor real = cast(given, scope.float_type());
  return options.pixels ? real * 2 - 1 : real;
}

Scope enter(const Scope& root, const char* network) {
  return root.in(network, root.in(network).variables().empty() ? Reuse::no : Reuse::yes);
}

/// Each row gets the conditions of the row before it in the global batch.
Features of_neighbours(const Features& conditions) {
  std::vector<Features::Feature> shifted(conditions.begin(), conditions.end());
  for (Features::Feature& feature : shifted) feature.tensor = roll(feature.tensor, 1, 0);
  return Features(std::move(shifted), "conditions");
}

Features midpoints(const Features& some, const Features& others) {
  std::vector<Features::Feature> between(some.begin(), some.end());
  for (Features::Feature& feature : between) {
    if (!is_floating(feature.tensor.dtype()))
      reject("an interpolation_weight needs real-valued conditions, but '", feature.name, "' holds ids");
    feature.tensor = (feature.tensor + others[feature.name]) * 0.5;
  }
  return Features(std::move(between), "conditions");
}

}  // namespace

GanGraph::GanGraph(Scope root, const Features& features, const GanDesign& design, GanOptions options)
    : root_(std::move(root)),
      options_(std::move(options)),
      conditions_(all_but(features, options_.sample)),
      real_(real_samples(root_, features[options_.sample], options_)),
      networks_(design(real_.shape())) {
  if (options_.generator_average > 0)
    keep_average(root_.in(kGenerator), {.decay = options_.generator_average, .warm_up = false});
  if (!conditions_.empty()) return;
  if (options_.mismatch_weight > 0) reject("a mismatch_weight needs conditions to mismatch");
  if (options_.interpolation_weight > 0) reject("an interpolation_weight needs conditions to interpolate");
}

Features GanGraph::encoded(const GanNetwork& network, const Scope& scope, Given given) const {
  const auto encode = [&](const Features& raw) { return network.encode ? network.encode(scope, raw) : raw; };
  if (given == Given::own) return encode(conditions_);
  const Features neighbours = encode(of_neighbours(conditions_));
  return given == Given::neighbours ? neighbours : midpoints(encode(conditions_), neighbours);
}

Tensor GanGraph::run(const GanNetwork& network, const char* name, bool is_normalized, const Tensor& input,
                     Given given) {
  const auto call = [&](const Scope& scope) {
    const Features conditions = encoded(network, scope, given);
    if (scope.mode() == Mode::predict && conditions.size() == 1 && is_floating(conditions.only().dtype()))
      Trace::of(scope).record_layer(scope.root().in(kConditionLayer), "condition", conditions.only());
    return network.body(scope, input, conditions);
  };
  const Scope scope = enter(root_, name);
  return is_normalized ? spectral_norm(scope, call) : call(scope);
}

Tensor GanGraph::generate(Given given) {
  const Tensor noise =
      random_normal(root_.in("noise").random(), {Dim::batch(), options_.noise_size}, root_.float_type());
  const bool averaged = !root_.training() && options_.generator_average > 0;
  Tensor fake = run(networks_.generator, averaged ? kAveragedGenerator : kGenerator,
                    options_.generator_spectral_norm, noise, given);
  if (fake.shape() != real_.shape()) {
    reject("the feature '", options_.sample, "' has the shape ", real_.shape(), ", but the generator makes ",
           fake.shape());
  }
  return fake;
}

Tensor GanGraph::augmented(const Tensor& sample) const {
  return root_.training() ? gan::augment(root_, sample, options_.augmentation) : sample;
}

GanGraph::DiscriminatorOutput GanGraph::discriminate(const Tensor& sample, Given given) {
  const Tensor logits =
      run(networks_.discriminator, kDiscriminator, options_.discriminator_spectral_norm, sample, given);
  if (options_.auxiliary_weight == 0) return {logits};
  const std::int64_t classes = std::ssize(options_.classes);
  if (const Shape expected = {Dim::batch(), 1 + classes}; logits.shape() != expected) {
    reject("with an auxiliary_weight the discriminator must give ", expected,
           ", its logit and one for each class, but it gives ", logits.shape());
  }
  return {slice(logits, 1, 0, 1), slice(logits, 1, 1, classes)};
}

Tensor GanGraph::class_loss(const DiscriminatorOutput& output) const {
  return mean(losses::sparse_categorical_crossentropy(conditions_[kLabel], output.class_logits, true)) *
         options_.auxiliary_weight;
}

Tensor GanGraph::penalty_between(const Tensor& real, const Tensor& fake) {
  Shape each(real.rank(), 1);
  each.front() = Dim::batch();
  const Tensor between =
      real + (fake - real) * random_uniform(root_.in("penalty").random(), each, real.dtype());
  return gan::gradient_penalty(discriminate(between).logit, between);
}

// The two calls on real samples repeat whatever does not depend on the conditions; the compiler merges that.
Tensor GanGraph::discriminator_loss(const Tensor& real, const Tensor& fake) {
  const DiscriminatorOutput on_real = discriminate(real);
  const auto against = [&](const DiscriminatorOutput& other) {
    return gan::discriminator_loss(options_.loss, on_real.logit, other.logit, options_.label_smoothing);
  };
  const double weight = options_.mismatch_weight;
  const Tensor mismatched = weight > 0 ? against(discriminate(real, Given::neighbours)) : Tensor();
  const DiscriminatorOutput on_fake = discriminate(fake);
  Tensor loss = mismatched ? mismatched * weight + against(on_fake) * (1 - weight) : against(on_fake);
  if (on_real.class_logits) loss = loss + class_loss(on_real) + class_loss(on_fake);
  if (!root_.training()) return loss;
  if (options_.r1_penalty > 0) loss = loss + gan::r1_penalty(on_real.logit, real) * options_.r1_penalty;
  if (options_.gradient_penalty > 0) loss = loss + penalty_between(real, fake) * options_.gradient_penalty;
  return loss;
}

Tensor GanGraph::generator_loss(const Tensor& real, const Tensor& fake) {
  const Tensor on_real = options_.loss == gan::Loss::relativistic ? discriminate(real).logit : Tensor();
  const DiscriminatorOutput on_fake = discriminate(fake);
  Tensor loss = gan::generator_loss(options_.loss, on_fake.logit, on_real);
  if (on_fake.class_logits) loss = loss + class_loss(on_fake);
  if (options_.interpolation_weight == 0 || !root_.training()) return loss;
  const DiscriminatorOutput on_blend = discriminate(augmented(generate(Given::midpoint)), Given::midpoint);
  return loss + gan::generator_loss(options_.loss, on_blend.logit, on_real) * options_.interpolation_weight;
}

void GanGraph::clip_discriminator() const {
  const double limit = options_.weight_clip;
  if (limit == 0) return;
  for (const Variable& weight : root_.in(kDiscriminator).variables()) {
    if (weight.trainable()) weight.assign(minimum(maximum(weight.value(), -limit), limit));
  }
}

void GanGraph::after_discriminator_update() {
  clip_discriminator();
  const Scope network = root_.in(kDiscriminator);
  const Scope optimizer_state = root_.in(cat(kDiscriminator, "_optimizer"), Reuse::yes);
  for (std::int64_t update = 1; update < options_.discriminator_steps; ++update) {
    const Tensor fake = augmented(generate());
    const Tensor loss = Trace::of(root_).with_penalties(network, discriminator_loss(augmented(real_), fake));
    options_.discriminator_optimizer.minimize(optimizer_state, loss, network.variables());
    clip_discriminator();
  }
}

}  // namespace lockstep::detail::inline libestimators
