#include "types/gan_keys.h"

#include <algorithm>

#include "keys/run_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

using schema::Effect;

void bind_adaptive_augmentation(Keys& keys, gan::AdaptiveAugmentation& options) {
  keys.defaulted("target", options.target, schema::number().above(0).below(1),
                 "How surely the discriminator may know real samples.")
      .affects(Effect::training);
  keys.defaulted("images", options.images, schema::positive(),
                 "The fewest real samples in which the chance goes from 0 to 1.")
      .affects(Effect::training);
}

void bind_loss_term(Keys& keys, LossTerm& term) {
  keys.required("name", term.name, schema::text(), "For the log.");
  keys.defaulted("weight", term.weight, schema::number().at_least(0), "Its factor.")
      .affects(Effect::training);
  keys.add(
      schema::required("layers", schema::list(layer_schema()).sized(1),
                       "Frozen layers on `generated` and `real`. The term is the mean of their result."));
}

void bind_discriminator(Keys& keys, GanOptions& options, bool& projection) {
  const Schema weight = schema::number().at_least(0);
  keys.optional("projection", projection, schema::boolean(),
                "Add the product of condition and features to the logit.");
  keys.optional("steps", options.discriminator_steps, schema::positive().at_most(100),
                "Its updates in each step.")
      .affects(Effect::training);
  keys.optional("gradient_penalty", options.gradient_penalty, weight, "The weight of WGAN-GP's penalty.")
      .affects(Effect::training);
  keys.optional("r1_penalty", options.r1_penalty, weight,
                "The weight of the penalty on its gradient at real samples.")
      .affects(Effect::training);
  keys.optional("r2_penalty", options.r2_penalty, weight, "The same at generated samples.")
      .affects(Effect::training);
  keys.optional("matching_penalty", options.matching_penalty, weight,
                "The weight of DF-GAN's penalty, by real samples and their conditions.")
      .affects(Effect::training);
  keys.optional("penalty_every", options.penalty_every, schema::positive(),
                "Steps between lazy updates for the penalties. By default each update has them.");
  keys.optional("weight_clip", options.weight_clip, weight, "The largest magnitude of its weights.")
      .affects(Effect::training);
  std::vector<std::string> changes;
  keys.optional("augmentation", changes, schema::list(schema::choice({"color", "translation", "cutout"})),
                "Differentiable changes to all that it sees in training.")
      .affects(Effect::training);
  const auto has = [&](const char* name) { return std::ranges::count(changes, name) > 0; };
  options.augmentation = {.color = has("color"), .translation = has("translation"), .cutout = has("cutout")};
  const Schema adaptation = schema::record(fields_of(bind_adaptive_augmentation));
  const Setting adaptive =
      keys.add(schema::optional("adaptive_augmentation", schema::either({schema::boolean(), adaptation}),
                                "Augment only as much as keeps it from overfitting."));
  if (adaptive.is_map() || (adaptive && adaptive.boolean()))
    options.adaptive_augmentation =
        read_keys(adaptive.is_map() ? adaptive : Setting(), bind_adaptive_augmentation);
}

}  // namespace

Schema GanType::optimizer_keys() const {
  const Schema one = schema::either({schema::text(), optimizer_schema()});
  return schema::either(
      {optimizer_schema(), schema::record({schema::optional("generator", one, "The generator's."),
                                           schema::optional("discriminator", one, "The discriminator's.")})});
}

Keys network_keys(const Setting& network, std::int64_t& width, Normalization& normalization) {
  using Kind = Normalization::Kind;
  const char* usual =
      normalization.kind == Kind::instance ? "The default is instance." : "The default is batch.";
  Keys keys(network);
  keys.defaulted("width", width, schema::positive(), "Channels grow in multiples of it.");
  keys.optional("normalization", normalization.kind,
                schema::choice({"batch", "ghost", "virtual", "instance", "none"}), usual);
  keys.optional("normalization_rows", normalization.rows, schema::positive(),
                "Of each ghost batch, or of the reference batch.")
      .affects(Effect::training);
  if (network["normalization_rows"] && normalization.kind != Kind::ghost &&
      normalization.kind != Kind::virtual_batch)
    network["normalization_rows"].reject(
        "it would do nothing, since the normalization is neither ghost nor virtual");
  return keys;
}

void bind_spectral_norm(Keys& network, bool& spectral_norm) {
  network.optional("spectral_norm", spectral_norm, schema::boolean(),
                   "Divide each kernel by its largest singular value.");
}

void bind_image_size(Keys& keys, Size2d& size) {
  const Schema side = schema::positive();
  if (keys.add(schema::defaulted("image_size", schema::either({side, schema::list(side).sized(2, 2)}),
                                 cat(size.height),
                                 "One side, or [height, width]. A folder's pictures are fitted to it.")))
    size = image_size_of(keys.given());
}

Size2d image_size_of(const Setting& estimator) {
  const Setting size = estimator["image_size"];
  return size.is_list() ? Size2d(size.integers().front(), size.integers().back()) : Size2d(size.integer());
}

void bind_objective(Keys& keys, gan::Loss& loss, double& generator_average) {
  keys.defaulted("loss", loss,
                 schema::choice({"minimax", "non_saturating", "least_squares", "wasserstein", "hinge",
                                 "relativistic", "paired_relativistic"}),
                 "The adversarial loss.")
      .affects(Effect::training);
  keys.add(schema::optional("loss_terms", schema::list(schema::record(fields_of(bind_loss_term))),
                            "Further terms of the generator's loss."));
  keys.defaulted("generator_average", generator_average, schema::number().at_least(0).below(1),
                 "Decay of the averaged generator; 0 keeps none.")
      .affects(Effect::training);
}

void bind_gan(Keys& keys, GanOptions& options, Keys generator, Keys discriminator, bool& projection) {
  const Schema share = schema::number().at_least(0).below(1);
  bind_spectral_norm(generator, options.generator_spectral_norm);
  bind_spectral_norm(discriminator, options.discriminator_spectral_norm);
  bind_discriminator(discriminator, options, projection);
  keys.defaulted("noise_size", options.noise_size, schema::positive(), "The length of the noise vector.");
  keys.add(schema::defaulted("generator", generator.record(), "{}", "The network."));
  keys.add(schema::defaulted("discriminator", discriminator.record(), "{}", "The network."));
  bind_objective(keys, options.loss, options.generator_average);
  keys.optional("label_smoothing", options.label_smoothing, share,
                "How far below 1 the target of real samples is.")
      .affects(Effect::training);
  keys.defaulted("mismatch_weight", options.mismatch_weight, share,
                 "The weight of real samples with wrong conditions.")
      .affects(Effect::training);
  keys.optional("interpolation_weight", options.interpolation_weight, schema::number().at_least(0),
                "The generator's weight on midpoints between conditions.")
      .affects(Effect::training);
}

Optimizer optimizer_of(const Setting& job, const char* network) {
  const Setting optimizer = job["optimizer"];
  return make_optimizer(optimizer["type"] ? optimizer : optimizer[network]);
}

std::vector<LossTerm> loss_terms_of(const EstimatorSource& source) {
  const Setting listed = source.job["estimator"]["loss_terms"];
  std::vector<LossTerm> terms;
  for (const Setting& given : listed.items()) {
    terms.emplace_back(read_keys(given, bind_loss_term)).value =
        [given, pretrained = source.pretrained](const Scope& scope, const GanSamples& samples) {
          return run_layers(scope, given, pretrained,
                            {{"generated", {samples.generated}}, {"real", {samples.real}}},
                            samples.conditions);
        };
  }
  return terms;
}

// A run that does not evaluate need not download or load it.
FeatureExtractor feature_extractor_of(const EstimatorSource& source) {
  return source.evaluates ? run_options_of(source.job).feature_extractor : FeatureExtractor();
}

RunConfig gan_config(const EstimatorSource& source) {
  RunConfig config = source.config;
  if (!source.pretrained.empty()) config.imported_network = source.pretrained.description();
  return config;
}

Tensor run_layers(const Scope& scope, const Setting& owner, const PretrainedLayers& pretrained,
                  std::vector<ModelInputValue> inputs, const Features& conditions) {
  for (const Features::Feature& condition : conditions)
    inputs.push_back({condition.name, {condition.tensor}});
  Freezing by_flags;
  return build_model(scope, owner, inputs,
                     {.freezing = &by_flags, .pretrained = pretrained.builder(by_flags)})
      .front()
      .tensor;
}

}  // namespace lockstep::detail::inline libjobs
