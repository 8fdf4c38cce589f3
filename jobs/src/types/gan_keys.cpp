#include "types/gan_keys.h"

#include <algorithm>
#include "keys/run_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

using schema::Effect;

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
  keys.optional("weight_clip", options.weight_clip, weight, "The largest magnitude of its weights.")
      .affects(Effect::training);
  std::vector<std::string> changes;
  keys.optional("augmentation", changes, schema::list(schema::choice({"color", "translation", "cutout"})),
                "Differentiable changes to all that it sees in training.")
      .affects(Effect::training);
  const auto has = [&](const char* name) { return std::ranges::count(changes, name) > 0; };
  options.augmentation = {.color = has("color"), .translation = has("translation"), .cutout = has("cutout")};
}

}  // namespace

Schema GanType::optimizer_keys() const {
  const Schema one = schema::either({schema::text(), optimizer_schema()});
  return schema::either(
      {optimizer_schema(), schema::record({schema::optional("generator", one, "The generator's."),
                                           schema::optional("discriminator", one, "The discriminator's.")})});
}

Keys network_keys(const Setting& network, std::int64_t& width, Normalization& normalization,
                  bool& spectral_norm) {
  using Kind = Normalization::Kind;
  Keys keys(network);
  keys.defaulted("width", width, schema::positive(), "Channels grow in multiples of it.");
  keys.optional("normalization", normalization.kind,
                schema::choice({"batch", "ghost", "virtual", "instance", "none"}), "The default is batch.");
  keys.optional("normalization_rows", normalization.rows, schema::positive(),
                "Of each ghost batch, or of the reference batch.")
      .affects(Effect::training);
  keys.optional("spectral_norm", spectral_norm, schema::boolean(),
                "Divide each kernel by its largest singular value.");
  if (network["normalization_rows"] && normalization.kind != Kind::ghost &&
      normalization.kind != Kind::virtual_batch)
    network["normalization_rows"].reject(
        "it would do nothing, since the normalization is neither ghost nor virtual");
  return keys;
}

void bind_gan(Keys& keys, GanOptions& options, const Keys& generator, Keys discriminator, bool& projection) {
  const Schema share = schema::number().at_least(0).below(1);
  bind_discriminator(discriminator, options, projection);
  keys.defaulted("noise_size", options.noise_size, schema::positive(), "The length of the noise vector.");
  keys.add(schema::defaulted("generator", generator.record(), "{}", "The network."));
  keys.add(schema::defaulted("discriminator", discriminator.record(), "{}", "The network."));
  keys.defaulted("loss", options.loss,
                 schema::choice(
                     {"minimax", "non_saturating", "least_squares", "wasserstein", "hinge", "relativistic"}),
                 "The adversarial loss.")
      .affects(Effect::training);
  keys.optional("label_smoothing", options.label_smoothing, share,
                "How far below 1 the target of real samples is.")
      .affects(Effect::training);
  keys.defaulted("mismatch_weight", options.mismatch_weight, share,
                 "The weight of real samples with wrong conditions.")
      .affects(Effect::training);
  keys.optional("interpolation_weight", options.interpolation_weight, schema::number().at_least(0),
                "The generator's weight on midpoints between conditions.")
      .affects(Effect::training);
  keys.defaulted("generator_average", options.generator_average, share,
                 "Decay of the averaged generator; 0 keeps none.")
      .affects(Effect::training);
}

void read_gan_sections(const Setting& job, GanOptions& options) {
  const Setting optimizer = job["optimizer"];
  options.generator_optimizer = make_optimizer(optimizer["type"] ? optimizer : optimizer["generator"]);
  options.discriminator_optimizer =
      make_optimizer(optimizer["type"] ? optimizer : optimizer["discriminator"]);
  options.feature_extractor = run_options_of(job).feature_extractor;
}

}  // namespace lockstep::detail::inline libjobs
