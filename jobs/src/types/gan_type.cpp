// `type: gan`: a DCGAN or networks written as layers, with or without classes.

#include <algorithm>

#include "lockstep/detail/gan_design.h"
#include "lockstep/detail/gan_pixels.h"
#include "lockstep/detail/layer_graph.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/yaml.h"
#include "types/gan_architectures.h"

namespace lockstep::detail::inline libjobs {
namespace {

constexpr std::int64_t kMaxClasses = 100'000;  // more is likelier a stray label than a wish

const char* sample_name(const Setting& estimator) {
  return estimator["pixels"].boolean() ? "image" : "sample";
}

/// The layers take `input`, and a class as the one-hot `label`.
GeneratorFn from_layers(const Setting& network, const std::string& input,
                        const PretrainedLayers& pretrained) {
  for (const char* key : {"architecture", "normalization", "normalization_rows", "projection"}) {
    if (network[key]) network[key].reject("it would do nothing, since the network is written as layers");
  }
  return [=](const Scope& scope, const Tensor& x, const Features& conditions) {
    return run_layers(scope, network, pretrained, {{input, {x}}}, conditions);
  };
}

struct GanSettings : DcganOptions {
  bool conditional = false;
  Size2d image_size = 64;
};

void bind_dcgan(Keys& keys, GanSettings& options) {
  GanOptions& gan = options.gan;
  keys.defaulted("conditional", options.conditional, schema::boolean(),
                 "Whether both networks are told each sample's class.");
  keys.optional("classes", gan.classes, schema::list(schema::text()).sized(1),
                "A name for each class number.");
  keys.optional("auxiliary_weight", gan.auxiliary_weight, schema::number().at_least(0),
                "Of the discriminator's loss as a classifier.")
      .affects(schema::Effect::training);
  keys.defaulted("pixels", gan.pixels, schema::boolean(), "Whether the samples are pixels in [0, 1].");
  bind_image_size(keys, options.image_size);
  Keys generator =
      network_keys(keys.given()["generator"], options.generator_width, options.generator_normalization);
  Keys discriminator = network_keys(keys.given()["discriminator"], options.discriminator_width,
                                    options.discriminator_normalization);
  add_generator_architectures(generator, {"dcgan"});
  add_discriminator_architectures(discriminator, {"dcgan"});
  for (Keys* network : {&generator, &discriminator})
    network->add(schema::optional("layers", schema::list(layer_schema()).sized(1), "In place of DCGAN's."));
  bind_gan(keys, gan, generator, discriminator, options.projection);
}

/// The networks that are written as layers, each with the default of its width.
std::map<std::string, std::int64_t> written_networks(const Setting& estimator) {
  const DcganOptions usual;
  std::map<std::string, std::int64_t> networks = {{"generator", usual.generator_width},
                                                  {"discriminator", usual.discriminator_width}};
  std::erase_if(networks, [&](const auto& network) { return !estimator[network.first]["layers"]; });
  return networks;
}

/// Rejects a key that would do nothing.
DcganOptions dcgan_options_of(const EstimatorSource& source) {
  const Setting estimator = source.job["estimator"];
  GanSettings options = read_keys(estimator, bind_dcgan);
  read_gan_sections(source, options.gan);
  options.gan.sample = sample_name(estimator);
  // A checked job has every default filled in, so only another value shows that the key was given.
  for (const auto& [name, usual] : written_networks(estimator)) {
    if (const Setting width = estimator[name]["width"]; width.integer() != usual)
      width.reject("it would do nothing, since the network is written as layers; remove it");
  }
  const Setting projection = estimator["discriminator"]["projection"];
  for (const Setting& key : {estimator["classes"], estimator["auxiliary_weight"], projection,
                             estimator["generator"]["condition_noise"]}) {
    if (key && !options.conditional) key.reject("it would do nothing without estimator.conditional: true");
  }
  if (const Setting chosen = estimator["discriminator"]["architecture"];
      chosen && chosen.text() != "dcgan" && options.gan.auxiliary_weight > 0)
    chosen.reject("it has no auxiliary classifier; remove estimator.auxiliary_weight");
  if (projection && options.projection && options.gan.auxiliary_weight > 0)
    projection.reject("it would do nothing, since an auxiliary classifier is not told the class");
  return options;
}

/// Gives `options` the networks that the job has in place of DCGAN's.
DcganOptions with_networks(DcganOptions options, const Setting& estimator, const PretrainedLayers& pretrained,
                           const Shape& samples) {
  const Setting generator = estimator["generator"], discriminator = estimator["discriminator"];
  const bool are_images = options.gan.pixels && samples.size() == 4;
  for (const Setting& chosen : {generator["architecture"], discriminator["architecture"]}) {
    if (chosen && chosen.text() != "dcgan" && !are_images)
      chosen.reject("it is for pictures, but the samples are none");
  }
  const Size2d size = are_images ? Size2d(samples[1].size(), samples[2].size()) : 1;
  const std::int64_t channels = are_images ? samples[3].size() : 1;
  options.generator =
      chosen_generator(generator, {size, channels, options.generator_width, options.generator_normalization});
  options.discriminator = chosen_discriminator(
      discriminator, {size, channels, options.discriminator_width, options.discriminator_normalization},
      pretrained);
  if (generator["layers"]) options.generator = from_layers(generator, "noise", pretrained);
  if (discriminator["layers"])
    options.discriminator = from_layers(discriminator, options.gan.sample, pretrained);
  return options;
}

/// The key names class numbers, so it cannot reorder folders.
void check_class_order(const Setting& given, const data::Source& source) {
  if (!source.columns()[1].has_names) return;
  const std::vector<std::string> names = given.texts();
  for (std::int64_t number = 0; const std::string& folder : class_names(source, 1, kMaxClasses)) {
    const auto found = std::ranges::find(names, folder);
    if (found != names.end() && found - names.begin() != number)
      given.reject("the folder '", folder, "' is class ", number, "; order folders with data.train.classes");
    ++number;
  }
}

class DcganType final : public GanType {
 public:
  schema::Fields keys() const override { return fields_of(bind_dcgan); }

  Estimator make(const EstimatorSource& source) const override {
    const Setting estimator = source.job["estimator"];
    DcganOptions options = dcgan_options_of(source);
    const auto design = [options, estimator, pretrained = source.pretrained](const Shape& samples) {
      return dcgan_networks(with_networks(options, estimator, pretrained, samples), samples);
    };
    if (has_own_spectral_norm(estimator["discriminator"])) options.gan.discriminator_spectral_norm = false;
    return {gan_model_fn(design, options.gan, source.config), gan_config(source)};
  }

  void complete(Setting& job) const override { complete_backbone(job); }

  FolderSettings folder_settings(const Setting& estimator) const override {
    const auto [height, width] = image_size_of(estimator);
    return {{.height = height, .width = width},
            {.annotation =
                 estimator["conditional"].boolean() ? data::Annotation::labels : data::Annotation::none}};
  }

  /// The samples, and for a conditional GAN the labels, as features under the names that the networks know.
  Dataset prepare(const Setting& estimator, const Dataset& dataset) const override {
    const data::Source& source = *dataset.source();
    std::vector<int> features, labels;
    for (int index = 0; const data::Column& column : source.columns()) {
      if (column.is_label) labels.push_back(index);
      if (!column.is_label && !column.is_text && !column.has_names) features.push_back(index);
      ++index;
    }
    if (features.size() != 1 || source.columns()[features.front()].dims.empty())
      estimator["type"].reject(
          "a gan needs one array of samples as its feature, such as pictures or a .npy file");
    Dataset samples = dataset;
    if (estimator["pixels"].boolean())
      samples = with_unit_pixels(dataset, features.front(), ", and other data needs estimator.pixels: false");
    if (const Dims& dims = source.columns()[features.front()].dims;
        estimator["pixels"].boolean() && dims.size() == 2)
      samples = with_dims(samples, features.front(), {dims[0], dims[1], 1});
    if (!estimator["conditional"].boolean())
      return chosen_features(samples, features, {sample_name(estimator)});

    if (labels.size() != 1 || element_count(source.columns()[labels.front()].dims) != 1)
      estimator["conditional"].reject(
          "the data needs one class for each row: labels, or a folder for each class");
    return chosen_features(samples, {features.front(), labels.front()}, {sample_name(estimator), kLabel});
  }

  Dataset adapt(Setting& estimator, const Dataset& dataset,
                const std::optional<SavedModel>& /*stored*/) const override {
    if (needs_adapting(estimator)) {
      estimator.set("classes", Setting::list_of(class_names(*dataset.source(), 1, kMaxClasses)));
    } else if (estimator["conditional"].boolean()) {
      check_class_order(estimator["classes"], *dataset.source());
    }
    return dataset;
  }
  bool needs_adapting(const Setting& estimator) const override {
    return estimator["conditional"].boolean() && !estimator["classes"];
  }
  bool holds_classes(const Setting& estimator, const data::Column& column) const override {
    return estimator["conditional"].boolean() && (column.is_label || column.name == kLabel);
  }

  /// Lockstep 0.1.0 stored any width beside a network's layers, and trained without it.
  void migrate(Setting& stored_job) const override {
    for (const auto& [name, usual] : written_networks(stored_job["estimator"]))
      apply_override(stored_job, cat("estimator.", name, ".width=", usual));
  }
};

}  // namespace

std::unique_ptr<EstimatorType> gan_type() { return std::make_unique<DcganType>(); }

}  // namespace lockstep::detail::inline libjobs
