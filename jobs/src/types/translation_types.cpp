// `type: image_to_image_gan` and `type: cycle_gan`.

#include <algorithm>

#include "lockstep/detail/gan_pixels.h"
#include "lockstep/detail/generation.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/translation_gans.h"
#include "types/gan_architectures.h"

namespace lockstep::detail::inline libjobs {
namespace {

constexpr std::int64_t kUsualSide = 128;

template <class Options>
struct TranslationSettings : Options {
  Size2d image_size = kUsualSide;
  gan::TranslatorOptions generator = {};
  gan::PatchOptions discriminator = {};
};

template <class Options>
void bind_translation(Keys& keys, TranslationSettings<Options>& options) {
  const Schema levels = schema::positive().at_most(10);
  bind_image_size(keys, options.image_size);
  gan::TranslatorOptions& unet = options.generator;
  Keys generator = network_keys(keys.given()["generator"], unet.width, unet.normalization);
  generator.defaulted("levels", unet.levels, levels, "How often it halves a picture.");
  generator.defaulted("blocks", unet.blocks, schema::integer().at_least(0).at_most(64),
                      "Residual blocks at the smallest size.");
  generator.defaulted("skips", unet.skips, schema::boolean(), "Whether the way up reads the way down.");
  gan::PatchOptions& patches = options.discriminator;
  Keys discriminator = network_keys(keys.given()["discriminator"], patches.width, patches.normalization);
  discriminator.defaulted("levels", patches.levels, levels, "How often it halves a picture.");
  bind_spectral_norm(discriminator, patches.spectral_norm);
  keys.add(schema::defaulted("generator", generator.record(), "{}", "A U-Net."));
  keys.add(schema::defaulted("discriminator", discriminator.record(), "{}", "A patch discriminator."));
  bind_objective(keys, options.gan.loss, options.gan.generator_average);
}

void bind_loss_weight(Keys& keys, const char* name, double& weight, const char* doc) {
  keys.defaulted(name, weight, schema::number().at_least(0), doc).affects(schema::Effect::training);
}

void bind_image_to_image(Keys& keys, TranslationSettings<ImageToImageOptions>& options) {
  bind_translation(keys, options);
  bind_loss_weight(keys, "l1_weight", options.l1_weight, "Of the mean absolute error.");
  bind_loss_weight(keys, "perceptual_weight", options.perceptual_weight,
                   "Of the distance in a pretrained network's maps.");
  keys.add(schema::optional("perceptual_network", schema::path_or_hub_name(),
                            cat("That network. The default is ", kDefaultBackbone, '.')));
}

void bind_cycle(Keys& keys, TranslationSettings<CycleGanOptions>& options) {
  bind_translation(keys, options);
  bind_loss_weight(keys, "cycle_weight", options.cycle_weight, "Of the error after going there and back.");
  bind_loss_weight(keys, "identity_weight", options.identity_weight,
                   "Of the change to a picture that is of the wanted kind already.");
}

template <class Options>
Options translation_options(const EstimatorSource& source,
                            void (*bind)(Keys&, TranslationSettings<Options>&)) {
  const Setting estimator = source.job["estimator"];
  TranslationSettings<Options> options = read_keys(estimator, bind);
  read_gan_sections(source, options.gan);
  located(estimator.where(), [&] {
    options.gan.generator = gan::unet(options.generator);
    options.gan.discriminator = gan::patch_discriminator(options.discriminator);
  });
  return options;
}

class TranslationType : public GanType {
 public:
  explicit TranslationType(FolderSettings::Targets targets) : targets_(targets) {}

  FolderSettings folder_settings(const Setting& estimator) const override {
    const auto [height, width] = image_size_of(estimator);
    return {{.height = height, .width = width}, {.annotation = data::Annotation::none}, targets_};
  }

  /// Two arrays are the input and the target: by those names, or else as the feature and the label.
  Dataset prepare(const Setting& estimator, const Dataset& dataset) const override {
    const std::vector<data::Column>& columns = dataset.source()->columns();
    const auto is_named = [&](int column, const char* name) { return columns[column].name == name; };
    const auto are_images = [](const data::Column& column) {
      return column.dims.size() == 3 || column.dims.size() == 2;
    };
    if (columns.size() != 2 || !std::ranges::all_of(columns, are_images) ||
        (!columns[1].is_label && !is_named(0, kTargetImage) && !is_named(1, kTargetImage))) {
      estimator["type"].reject(
          "it needs two sets of pictures: an image_folder with a target_path, or .npy "
          "files as `features` and `labels`");
    }
    if (const Setting size = estimator["image_size"];
        !columns[0].is_file && size != Setting::scalar(cat(kUsualSide)) &&
        (image_size_of(estimator).height != columns[0].dims[0] ||
         image_size_of(estimator).width != columns[0].dims[1]))
      size.reject("arrays are not resized, and these are ", columns[0].dims, "; remove it");
    const int target = is_named(0, kTargetImage) ? 0 : 1;
    // `pixel_range` describes the features, but here the labels are images too.
    std::vector<data::Column> described = columns;
    if (!described[1].pixels && is_floating(described[1].dtype)) described[1].pixels = described[0].pixels;
    return chosen_features(with_unit_pixels(with_unit_pixels(with_descriptions(dataset, described), 0), 1),
                           {1 - target, target}, {kInputImage, kTargetImage});
  }

  bool holds_classes(const Setting& /*estimator*/, const data::Column& /*column*/) const override {
    return false;
  }
  bool takes_any_size() const override { return true; }
  std::shared_ptr<Hook> grids(const Dataset& dataset, const SampleGridOptions& options) const override {
    return translation_grids(dataset, options);
  }

 private:
  FolderSettings::Targets targets_;
};

class ImageToImageType final : public TranslationType {
 public:
  ImageToImageType() : TranslationType(FolderSettings::Targets::paired) {}
  schema::Fields keys() const override { return fields_of(bind_image_to_image); }

  Estimator make(const EstimatorSource& source) const override {
    ImageToImageOptions options = translation_options(source, bind_image_to_image);
    if (const Setting network = source.job["estimator"]["perceptual_network"])
      options.perceptual_network = source.pretrained.network(network);
    return ImageToImageGan(options, gan_config(source));
  }

  void complete(Setting& job) const override {
    Setting estimator = job["estimator"];
    const Setting weight = estimator["perceptual_weight"], network = estimator["perceptual_network"];
    if (network && weight.number() == 0)
      network.reject("it would do nothing without a perceptual_weight, which a resume cannot bring to 0");
    if (network || weight.number() == 0) return;
    estimator.set("perceptual_network", Setting::scalar(kDefaultBackbone, weight.place()));
    job.set("estimator", estimator);
  }

  bool evaluates_on_training_data() const override { return false; }  // it can learn its pairs by heart
  const char* default_monitor() const override { return "mean_absolute_error"; }
};

class CycleType final : public TranslationType {
 public:
  CycleType() : TranslationType(FolderSettings::Targets::unpaired) {}
  schema::Fields keys() const override { return fields_of(bind_cycle); }

  Estimator make(const EstimatorSource& source) const override {
    return CycleGan(translation_options(source, bind_cycle), gan_config(source));
  }

  void complete(Setting& job) const override {
    if (const Setting holdout = job["eval"]["holdout"])
      holdout.reject("unpaired pictures have no rows to hold out; give two other folders as data.eval");
  }
};

}  // namespace

std::unique_ptr<EstimatorType> image_to_image_gan_type() { return std::make_unique<ImageToImageType>(); }
std::unique_ptr<EstimatorType> cycle_gan_type() { return std::make_unique<CycleType>(); }

}  // namespace lockstep::detail::inline libjobs
