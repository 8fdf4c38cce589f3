// `type: gan`: a DCGAN or networks written as layers, with or without classes.

#include <algorithm>

#include "job/estimator_types.h"
#include "job/gan_settings.h"
#include "lockstep/detail/layer_graph.h"
#include "lockstep/detail/transforms.h"
#include "models/gan/networks.h"
#include "models/gan/pixels.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;
using schema::optional;

constexpr std::int64_t kMostClasses = 100'000;  // more is likelier a stray label than a wish

const char* sample_name(const Setting& estimator) {
  return estimator["pixels"].boolean() ? "image" : "sample";
}

/// The layers take `input`, and a class as the one-hot `label`.
GeneratorFn from_layers(const Setting& network, const std::string& input) {
  for (const char* key : {"normalization", "normalization_rows", "projection"}) {
    if (network[key]) network[key].reject("it would do nothing, since the network is written as layers");
  }
  return [network, input](const Scope& scope, const Tensor& x, const Features& conditions) {
    std::vector<ModelInputValue> inputs = {{input, {x}}};
    for (const Features::Feature& condition : conditions)
      inputs.push_back({condition.name, {condition.tensor}});
    return build_model(scope, network, inputs).front().tensor;
  };
}

DcganOptions options_of(const Setting& job) {
  const Setting estimator = job["estimator"];
  const Setting discriminator = estimator["discriminator"];
  const Setting projection = discriminator["projection"];
  DcganOptions options{.generator_width = estimator["generator"]["width"].integer(),
                       .discriminator_width = discriminator["width"].integer(),
                       .generator_normalization = normalization_of(estimator["generator"]),
                       .discriminator_normalization = normalization_of(discriminator),
                       .projection = !projection || projection.boolean(),
                       .gan = gan_options_of(job)};
  options.gan.sample = sample_name(estimator);
  options.gan.pixels = estimator["pixels"].boolean();
  if (estimator["conditional"].boolean()) {
    options.gan.classes = estimator["classes"].texts();
    if (projection && options.projection && options.gan.auxiliary_weight > 0)
      projection.reject("it would do nothing, since an auxiliary classifier is not told the class");
    return options;
  }
  for (const Setting& key : {estimator["classes"], estimator["auxiliary_weight"], projection}) {
    if (key) key.reject("it would do nothing without estimator.conditional: true");
  }
  return options;
}

Estimator make(const Setting& job, const RunConfig& config) {
  const DcganOptions options = options_of(job);
  const auto written = [&](const char* name, const std::string& input) {
    const Setting network = job["estimator"][name];
    return network["layers"] ? from_layers(network, input) : GeneratorFn();
  };
  const auto design = [options, generator = written("generator", "noise"),
                       discriminator = written("discriminator", options.gan.sample)](const Shape& samples) {
    GanNetworks networks = generator && discriminator ? GanNetworks() : dcgan_networks(options, samples);
    if (generator) networks.generator = {generator, class_encoder(options.gan)};
    if (discriminator) networks.discriminator = {discriminator, class_encoder(options.gan)};
    return networks;
  };
  return {gan_model_fn(design, options.gan, config), config};
}

data::ImageOptions pictures(const Setting& estimator) {
  const std::int64_t size = estimator["image_size"].integer();
  return {.height = size, .width = size};
}

/// The samples, and for a conditional GAN the labels, as features under the names that the networks know.
Dataset prepare(const Setting& estimator, const Dataset& dataset) {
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

bool lacks_classes(const Setting& estimator) {
  return estimator["conditional"].boolean() && !estimator["classes"];
}

/// The key names class numbers, so it cannot reorder folders.
void check_classes(const Setting& given, const data::Source& source) {
  if (!source.columns()[1].has_names) return;
  const std::vector<std::string> names = given.texts();
  for (std::int64_t number = 0; const std::string& folder : class_names(source, 1, kMostClasses)) {
    const auto found = std::ranges::find(names, folder);
    if (found != names.end() && found - names.begin() != number)
      given.reject("the folder '", folder, "' is class ", number, "; order folders with data.train.classes");
    ++number;
  }
}

void adapt(Setting& estimator, const data::Source& source) {
  if (estimator["classes"] && estimator["conditional"].boolean()) check_classes(estimator["classes"], source);
  if (!lacks_classes(estimator)) return;
  std::vector<Setting> names;
  for (std::string& name : class_names(source, 1, kMostClasses))
    names.push_back(Setting::scalar(std::move(name)));
  estimator.set("classes", Setting::list(std::move(names)));
}

}  // namespace

EstimatorType gan_type() {
  const DcganOptions usual;
  schema::Fields fields = {
      defaulted("conditional", schema::boolean(), "false",
                "Whether both networks are told each sample's class."),
      optional("classes", schema::list(schema::text()).sized(1), "A name for each class number."),
      optional("auxiliary_weight", schema::number().at_least(0),
               "Of the discriminator's loss as a classifier."),
      defaulted("pixels", schema::boolean(), "true", "Whether the samples are pixels in [0, 1]."),
      defaulted("image_size", schema::integer().at_least(1), "64",
                "To which an image_folder's pictures are fitted.")};
  const schema::Fields layers = {
      optional("layers", schema::list(layer_schema()).sized(1), "In place of DCGAN's.")};
  const schema::Fields shared =
      gan_fields({usual.gan, usual.generator_width, usual.discriminator_width}, layers, layers);
  fields.insert(fields.end(), shared.begin(), shared.end());
  return {.schema = {"gan", fields},
          .optimizer = gan_optimizer_schema(),
          .adapt = adapt,
          .incomplete = lacks_classes,
          .pictures = pictures,
          .default_optimizer = "{type: adam, learning_rate: 2e-4, beta_1: 0.5}",
          .prepare = prepare,
          .make_gan = make};
}

}  // namespace lockstep::detail
