#include "gan/gan_graph.h"

#include <utility>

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

/// One logit for each row, so that a penalty's weight does not depend on the number of patches.
Tensor row_logits(const Tensor& logits) {
  const Tensor rows = reshape(logits, {logits.dim(0), -1});
  return rows.dim(1) == Dim(1) ? logits : mean(rows, {1});
}

}  // namespace

GanGraph::GanGraph(Scope root, const Features& features, const GanDesign& design, GanOptions options)
    : root_(std::move(root)),
      options_(std::move(options)),
      conditions_(all_but(features, options_.sample)),
      real_(real_samples(root_, features[options_.sample], options_)),
      networks_(design(real_.shape())) {
  if (networks_.shared_encoder) conditions_ = networks_.shared_encoder(root_, conditions_);
  if (options_.generator_average > 0)
    keep_average(root_.in(kGenerator), {.decay = options_.generator_average});
  if (!conditions_.empty()) return;
  if (options_.mismatch_weight > 0) reject("a mismatch_weight needs conditions to mismatch");
  if (options_.matching_penalty > 0) reject("a matching_penalty needs conditions to match");
  if (options_.interpolation_weight > 0) reject("an interpolation_weight needs conditions to interpolate");
}

Features GanGraph::encoded(const GanNetwork& network, const Scope& scope, Given given) const {
  const auto encode = [&](const Features& raw) { return network.encode ? network.encode(scope, raw) : raw; };
  if (given == Given::own) return encode(conditions_);
  const Features neighbours = encode(of_neighbours(conditions_));
  return given == Given::neighbours ? neighbours : midpoints(encode(conditions_), neighbours);
}

GanGraph::Output GanGraph::run(const GanNetwork& network, const char* name, bool is_normalized,
                               const Tensor& input, Given given) {
  Features conditions;
  const auto call = [&](const Scope& scope) {
    conditions = encoded(network, scope, given);
    if (scope.mode() == Mode::predict && conditions.size() == 1 && is_floating(conditions.only().dtype()))
      Trace::of(scope).record_layer(scope.root().in(kConditionLayer), "condition", conditions.only());
    return network.body(scope, input, conditions);
  };
  const Scope scope = enter(root_, name);
  const Tensor value = is_normalized ? spectral_norm(scope, call) : call(scope);
  return {value, conditions};
}

Tensor GanGraph::generate(Given given) {
  const Tensor noise =
      random_normal(root_.in("noise").random(), {Dim::batch(), options_.noise_size}, root_.float_type());
  const bool averaged = !root_.training() && options_.generator_average > 0;
  Tensor fake = run(networks_.generator, averaged ? kAveragedGenerator : kGenerator,
                    options_.generator_spectral_norm, noise, given)
                    .value;
  if (fake.shape() != real_.shape()) {
    reject("the feature '", options_.sample, "' has the shape ", real_.shape(), ", but the generator makes ",
           fake.shape());
  }
  return fake;
}

GanGraph::Sample GanGraph::augment(const Tensor& sample) const {
  if (!root_.training()) return {sample, sample};
  const Tensor chance = options_.adaptive_augmentation ? gan::AdaptiveAugmentation::chance(root_) : Tensor();
  return {sample, gan::augment(root_, sample, options_.augmentation, chance)};
}

Tensor GanGraph::on_data_scale(const Tensor& sample) const {
  return options_.pixels ? (sample + 1) * 0.5 : sample;
}

GanGraph::Output GanGraph::discriminate(const Tensor& sample, Given given) {
  Output output =
      run(networks_.discriminator, kDiscriminator, options_.discriminator_spectral_norm, sample, given);
  if (options_.auxiliary_weight == 0) return output;
  const Tensor& logits = output.value;
  const std::int64_t classes = std::ssize(options_.classes);
  if (const Shape expected = {Dim::batch(), 1 + classes}; logits.shape() != expected) {
    reject("with an auxiliary_weight the discriminator must give ", expected,
           ", its logit and one for each class, but it gives ", logits.shape());
  }
  return {slice(logits, 1, 0, 1), output.conditions, slice(logits, 1, 1, classes)};
}

Tensor GanGraph::class_loss(const Output& output) const {
  return mean(losses::sparse_categorical_crossentropy(conditions_[kLabel], output.class_logits, true)) *
         options_.auxiliary_weight;
}

Tensor GanGraph::penalty_between(const Tensor& real, const Tensor& fake) {
  Shape each(real.rank(), 1);
  each.front() = Dim::batch();
  const Tensor between =
      real + (fake - real) * random_uniform(root_.in("penalty").random(), each, real.dtype());
  return gan::gradient_penalty(row_logits(discriminate(between).value), between);
}

Tensor GanGraph::with_penalties(Tensor loss, const Sample& real, const Output& on_real, const Sample& fake,
                                const Output& on_fake) {
  if (options_.r1_penalty > 0)
    loss = loss + gan::r1_penalty(row_logits(on_real.value), real.plain) * options_.r1_penalty;
  if (options_.r2_penalty > 0)
    loss = loss + gan::r1_penalty(row_logits(on_fake.value), fake.plain) * options_.r2_penalty;
  if (options_.gradient_penalty > 0)
    loss = loss + penalty_between(real.augmented, fake.augmented) * options_.gradient_penalty;
  if (options_.matching_penalty == 0) return loss;
  Tensors conditions;
  for (const Features::Feature& feature : on_real.conditions) {
    if (!is_floating(feature.tensor.dtype()))
      reject("a matching_penalty needs real-valued conditions, but '", feature.name, "' holds ids");
    conditions.push_back(feature.tensor);
  }
  return loss +
         gan::matching_penalty(row_logits(on_real.value), real.plain, conditions) * options_.matching_penalty;
}

Tensor GanGraph::with_terms(const Tensor& loss, LossTerm::Network network, const Sample& fake) {
  const auto logits = [this](const Tensor& samples) {
    return discriminate(options_.pixels ? samples * 2 - 1 : samples).value;
  };
  return with_loss_terms(root_, loss, options_.loss_terms, network,
                         {on_data_scale(real_), on_data_scale(fake.plain), conditions_, logits});
}

// The two calls on real samples repeat whatever does not depend on the conditions; the compiler merges that.
Tensor GanGraph::discriminator_loss(const Sample& real, const Sample& fake) {
  const Output on_real = discriminate(real.augmented);
  const auto against = [&](const Output& other) {
    return gan::discriminator_loss(options_.loss, on_real.value, other.value, options_.label_smoothing);
  };
  const double weight = options_.mismatch_weight;
  const Tensor mismatched = weight > 0 ? against(discriminate(real.augmented, Given::neighbours)) : Tensor();
  const Output on_fake = discriminate(fake.augmented);
  Tensor loss = mismatched ? mismatched * weight + against(on_fake) * (1 - weight) : against(on_fake);
  if (on_real.class_logits) loss = loss + class_loss(on_real) + class_loss(on_fake);
  if (!root_.training()) return loss;
  if (options_.adaptive_augmentation && !std::exchange(has_adapted_, true))
    options_.adaptive_augmentation->adapt(root_, options_.loss, on_real.value, on_fake.value);
  if (options_.penalty_every == 1) loss = with_penalties(loss, real, on_real, fake, on_fake);
  return with_terms(loss, LossTerm::Network::discriminator, fake);
}

Tensor GanGraph::lazy_penalties(const Sample& real, const Sample& fake) {
  const Output on_real = discriminate(real.augmented);
  const Output on_fake = options_.r2_penalty > 0 ? discriminate(fake.augmented) : Output();
  return with_penalties(constant(0, root_.float_type()), real, on_real, fake, on_fake) *
         static_cast<double>(options_.penalty_every);
}

Tensor GanGraph::generator_loss(const Sample& real, const Sample& fake) {
  const Tensor on_real =
      gan::compares_with_real(options_.loss) ? discriminate(real.augmented).value : Tensor();
  const Output on_fake = discriminate(fake.augmented);
  Tensor loss = gan::generator_loss(options_.loss, on_fake.value, on_real);
  if (on_fake.class_logits) loss = loss + class_loss(on_fake);
  if (!root_.training()) return loss;
  if (options_.interpolation_weight > 0) {
    const Output on_blend = discriminate(augment(generate(Given::midpoint)).augmented, Given::midpoint);
    loss = loss + gan::generator_loss(options_.loss, on_blend.value, on_real) * options_.interpolation_weight;
  }
  return with_terms(loss, LossTerm::Network::generator, fake);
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
    const Sample fake = augment(generate());
    const Tensor loss = Trace::of(root_).with_penalties(network, discriminator_loss(augment(real_), fake));
    options_.discriminator_optimizer.minimize(optimizer_state, loss, network.variables());
    clip_discriminator();
  }
}

}  // namespace lockstep::detail::inline libestimators
