#include "job/gan_settings.h"

#include <algorithm>

#include "lockstep/dcgan.h"
#include "lockstep/detail/registries.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;
using schema::Fields;
using schema::optional;

// In the order of their enumerations.
std::vector<std::string> loss_names() {
  return {"minimax", "non_saturating", "least_squares", "wasserstein", "hinge", "relativistic"};
}
std::vector<std::string> normalization_names() { return {"batch", "ghost", "virtual", "instance", "none"}; }

template <class Enum>
Enum named(const std::vector<std::string>& names, const Setting& setting) {
  return static_cast<Enum>(std::ranges::find(names, setting.text()) - names.begin());
}

Schema positive() { return schema::integer().at_least(1); }
Schema weight() { return schema::number().at_least(0); }
Schema share() { return schema::number().at_least(0).below(1); }

schema::Field network(const char* name, std::int64_t width, std::initializer_list<Fields> more) {
  Fields fields = {
      defaulted("width", positive(), cat(width), "Channels grow in multiples of it."),
      optional("normalization", schema::choice(normalization_names()), "The default is batch."),
      optional("normalization_rows", positive(), "Of each ghost batch, or of the reference batch."),
      optional("spectral_norm", schema::boolean(), "Divide each kernel by its largest singular value.")};
  for (const Fields& group : more) fields.insert(fields.end(), group.begin(), group.end());
  return defaulted(name, schema::record(fields), "{}", "The network.");
}

Fields discriminator_fields() {
  return {
      optional("projection", schema::boolean(), "Add the product of condition and features to the logit."),
      optional("steps", positive().at_most(100), "Its updates in each step."),
      optional("gradient_penalty", weight(), "The weight of WGAN-GP's penalty."),
      optional("r1_penalty", weight(), "The weight of the penalty on its gradient at real samples."),
      optional("weight_clip", weight(), "The largest magnitude of its weights."),
      optional("augmentation", schema::list(schema::choice({"color", "translation", "cutout"})),
               "Differentiable changes to all that it sees in training.")};
}

double number_in(const Setting& setting) { return setting ? setting.number() : 0; }
bool is_on(const Setting& setting) { return setting && setting.boolean(); }

gan::Augmentation augmentation_of(const Setting& list) {
  const auto has = [&](std::string_view name) {
    return std::ranges::count(list.items(), name, &Setting::text) > 0;
  };
  return {.color = has("color"), .translation = has("translation"), .cutout = has("cutout")};
}

FeatureExtractor extractor_of(const Setting& setting) {
  if (!setting) return {};
  if (setting.is_scalar()) return {.model = setting.text()};
  FeatureExtractor extractor{.model = setting["model"].text(), .from_logits = is_on(setting["from_logits"])};
  if (const Setting layer = setting["layer"]) extractor.layer = layer.text();
  if (const Setting rows = setting["max_samples"]) extractor.max_samples = rows.integer();
  if (const Setting range = setting["input_range"]) {
    extractor.black = range.items().front().number();
    extractor.white = range.items().back().number();
  }
  return extractor;
}

/// The networks of a `gan` that are written as layers, each with the default of its width.
std::vector<std::pair<const char*, std::int64_t>> written_networks(const Setting& job) {
  const Setting estimator = job["estimator"];
  if (!estimator.is_map() || !estimator["type"].is_scalar() || estimator["type"].text() != "gan") return {};
  const DcganOptions usual;
  std::vector networks = {std::pair{"generator", usual.generator_width},
                          std::pair{"discriminator", usual.discriminator_width}};
  std::erase_if(networks, [&](const auto& network) { return !estimator[network.first]["layers"]; });
  return networks;
}

// A checked job has every default filled in, so only another value shows that the key was given.
void reject_idle_keys(const Setting& job) {
  for (const auto& [name, usual] : written_networks(job)) {
    if (const Setting width = job["estimator"][name]["width"]; width.integer() != usual)
      width.reject("it would do nothing, since the network is written as layers; remove it");
  }
}

}  // namespace

// A key that has a default is stored with the job, and a resume warns where the stored job lacks it. So keys
// that earlier model directories lack are optional.
Fields gan_fields(const GanDefaults& usual, const Fields& of_generator, const Fields& of_discriminator) {
  return {
      defaulted("noise_size", positive(), cat(usual.options.noise_size), "The length of the noise vector."),
      network("generator", usual.generator_width, {of_generator}),
      network("discriminator", usual.discriminator_width, {of_discriminator, discriminator_fields()}),
      defaulted("loss", schema::choice(loss_names()), "non_saturating", "The adversarial loss."),
      optional("label_smoothing", share(), "How far below 1 the target of real samples is."),
      defaulted("mismatch_weight", share(), cat(usual.options.mismatch_weight),
                "The weight of real samples with wrong conditions."),
      optional("interpolation_weight", weight(), "The generator's weight on midpoints between conditions."),
      defaulted("generator_average", share(), cat(usual.options.generator_average),
                "Decay of the averaged generator; 0 keeps none.")};
}

Schema gan_optimizer_schema() {
  return schema::either(
      {optimizer_schema(),
       schema::record({schema::required("generator", optimizer_schema(), "The generator's."),
                       schema::required("discriminator", optimizer_schema(), "The discriminator's.")})});
}

void reset_idle_gan_keys(Setting& job) {
  for (const auto& [name, usual] : written_networks(job)) {
    Setting estimator = job["estimator"];
    Setting network = estimator[name];
    network.set("width", Setting::scalar(cat(usual)));
    estimator.set(name, network);
    job.set("estimator", estimator);
  }
}

GanOptions gan_options_of(const Setting& job) {
  reject_idle_keys(job);
  const Setting estimator = job["estimator"];
  const Setting discriminator = estimator["discriminator"];
  const auto optimizer = [given = job["optimizer"]](const char* network) {
    return make_optimizer(given["type"] ? given : given[network]);
  };
  GanOptions options{.noise_size = estimator["noise_size"].integer(),
                     .generator_optimizer = optimizer("generator"),
                     .discriminator_optimizer = optimizer("discriminator"),
                     .mismatch_weight = estimator["mismatch_weight"].number(),
                     .generator_average = estimator["generator_average"].number(),
                     .loss = named<gan::Loss>(loss_names(), estimator["loss"]),
                     .label_smoothing = number_in(estimator["label_smoothing"]),
                     .interpolation_weight = number_in(estimator["interpolation_weight"]),
                     .auxiliary_weight = number_in(estimator["auxiliary_weight"]),
                     .gradient_penalty = number_in(discriminator["gradient_penalty"]),
                     .r1_penalty = number_in(discriminator["r1_penalty"]),
                     .generator_spectral_norm = is_on(estimator["generator"]["spectral_norm"]),
                     .discriminator_spectral_norm = is_on(discriminator["spectral_norm"]),
                     .weight_clip = number_in(discriminator["weight_clip"]),
                     .augmentation = augmentation_of(discriminator["augmentation"]),
                     .feature_extractor = extractor_of(job["eval"]["feature_extractor"])};
  if (const Setting steps = discriminator["steps"]) options.discriminator_steps = steps.integer();
  return options;
}

Normalization normalization_of(const Setting& network) {
  using Kind = Normalization::Kind;
  Normalization result;
  if (const Setting kind = network["normalization"]) result.kind = named<Kind>(normalization_names(), kind);
  if (const Setting rows = network["normalization_rows"]) {
    if (result.kind != Kind::ghost && result.kind != Kind::virtual_batch)
      rows.reject("it would do nothing, since the normalization is neither ghost nor virtual");
    result.rows = rows.integer();
  }
  return result;
}

std::shared_ptr<Hook> sample_grids_of(const Setting& job, const Dataset& training_data) {
  const Setting samples = job["train"]["samples"];
  SampleGridOptions options;
  if (const Setting steps = samples["every_steps"]) options.every_steps = steps.integer();
  if (const Setting count = samples["count"]) options.count = count.integer();
  if (const Setting captions = samples["captions"]) options.captions = captions.texts();
  return options.every_steps == 0 ? nullptr : sample_grids(training_data, options);
}

}  // namespace lockstep::detail
