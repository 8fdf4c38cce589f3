#include "types/gan_architectures.h"

#include "lockstep/detail/json.h"

namespace lockstep::detail::inline libjobs {
namespace {

void add_architecture(Keys& network, std::vector<std::string> names, const char* modern) {
  const std::string doc = cat("The default is ", names.front(), '.');
  names.insert(names.end(), {modern, "r3gan"});
  network.add(schema::optional("architecture", schema::choice(names), doc));
  network.add(schema::optional("blocks", schema::positive().at_most(16),
                               "The blocks at each size, for fastgan and r3gan. The default is 1."));
}

void refuse_keys(const Setting& network, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (!network[key]) continue;
    const Setting architecture = network["architecture"];
    network[key].reject("it would do nothing ", architecture ? cat("with architecture: ", architecture.text())
                                                             : "without another architecture");
  }
}

bool is_set(const Setting& flag, bool usual) { return flag ? flag.boolean() : usual; }

void refuse_spectral_norm(const Setting& network, const char* parts) {
  if (is_set(network["spectral_norm"], false))
    network["spectral_norm"].reject("it would magnify the kernels of ", parts, ", which start at zero");
}

std::int64_t blocks_of(const Setting& network) { return network["blocks"] ? network["blocks"].integer() : 1; }

gan::R3GanOptions r3gan_options(const Setting& network, const NetworkBasics& basics) {
  refuse_keys(network, {"normalization", "projection"});
  refuse_spectral_norm(network, "R3GAN's blocks");
  return {basics.image_size, basics.channels, basics.width, blocks_of(network), basics.condition_units};
}

}  // namespace

void add_generator_architectures(Keys& generator, std::vector<std::string> own) {
  add_architecture(generator, std::move(own), "fastgan");
  generator.add(schema::optional("modulation", schema::boolean(),
                                 "Whether noise and condition scale each map of fastgan, as by default."));
  generator.add(schema::optional("condition_noise", schema::number().at_least(0),
                                 "The deviation of noise on the conditions that fastgan trains on.")
                    .affects(schema::Effect::training));
}

void add_discriminator_architectures(Keys& discriminator, std::vector<std::string> own) {
  using schema::optional;
  add_architecture(discriminator, std::move(own), "projected");
  discriminator.add(
      optional("backbone", schema::path_or_hub_name(),
               cat("A projected discriminator's frozen network. The default is ", kDefaultBackbone, '.')));
  discriminator.add(optional("backbone_outputs", schema::list(schema::text()).sized(1, 8),
                             "Its maps, from the finest on. The default is four stages."));
  discriminator.add(optional("backbone_size", schema::positive().at_most(1 << 12),
                             "The shorter side of the pictures that it gets. The default is their own."));
  discriminator.add(optional("mixing", schema::boolean(), "Mix those maps at random, as was published."));
}

GeneratorFn chosen_generator(const Setting& generator, const NetworkBasics& basics) {
  const std::string architecture = text_or_empty(generator["architecture"]);
  if (architecture == "fastgan") {
    const Setting noise = generator["condition_noise"];
    const gan::FastGanOptions options{.image_size = basics.image_size,
                                      .channels = basics.channels,
                                      .width = basics.width,
                                      .blocks = blocks_of(generator),
                                      .normalization = basics.normalization,
                                      .modulation = is_set(generator["modulation"], true),
                                      .condition_units = basics.condition_units,
                                      .condition_noise = noise ? noise.number() : 0};
    if (options.modulation) refuse_spectral_norm(generator, "the modulation");
    return located(generator.where(), [&] { return gan::fastgan_generator(options); });
  }
  refuse_keys(generator, {"modulation", "condition_noise"});
  if (architecture == "r3gan") return gan::r3gan_generator(r3gan_options(generator, basics));
  refuse_keys(generator, {"blocks"});
  return {};
}

DiscriminatorFn chosen_discriminator(const Setting& discriminator, const NetworkBasics& basics,
                                     const PretrainedLayers& pretrained) {
  const std::string architecture = text_or_empty(discriminator["architecture"]);
  if (architecture != "r3gan") refuse_keys(discriminator, {"blocks"});
  if (architecture != "projected")
    refuse_keys(discriminator, {"backbone", "backbone_outputs", "backbone_size", "mixing"});
  if (architecture == "r3gan") return gan::r3gan_discriminator(r3gan_options(discriminator, basics));
  if (architecture != "projected") return {};

  refuse_keys(discriminator, {"projection"});
  const Setting size = discriminator["backbone_size"];
  const gan::ProjectedOptions projected{.outputs = discriminator["backbone_outputs"].texts(),
                                        .backbone_size = size ? size.integer() : 0,
                                        .width = basics.width,
                                        .normalization = basics.normalization,
                                        .mixing = is_set(discriminator["mixing"], false),
                                        .spectral_norm = is_set(discriminator["spectral_norm"], false),
                                        .condition_units = basics.condition_units};
  return located(discriminator.where(), [&] {
    return gan::projected_discriminator(pretrained.network(discriminator["backbone"]), projected);
  });
}

bool has_own_spectral_norm(const Setting& discriminator) {
  return text_or_empty(discriminator["architecture"]) == "projected";
}

void complete_backbone(Setting& job) {
  Setting estimator = job["estimator"], discriminator = estimator["discriminator"];
  if (text_or_empty(discriminator["architecture"]) != "projected" || discriminator["backbone"]) return;
  discriminator.set("backbone", Setting::scalar(kDefaultBackbone, discriminator["architecture"].place()));
  estimator.set("discriminator", discriminator);
  job.set("estimator", estimator);
}

}  // namespace lockstep::detail::inline libjobs
