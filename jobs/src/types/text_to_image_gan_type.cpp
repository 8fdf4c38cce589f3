#include <algorithm>

#include "keys/run_keys.h"
#include "lockstep/detail/gan_pixels.h"
#include "lockstep/text_to_image_gan.h"
#include "types/gan_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

void bind_text_to_image(Keys& keys, TextToImageOptions& options) {
  keys.defaulted("image_size", options.image_size, schema::choice({"32", "64", "128"}),
                 "The pictures' height and width.");
  keys.defaulted("word_size", options.word_size, schema::positive(),
                 "The length of a learned word vector, if captions are text.");
  keys.add(max_words_field());
  keys.optional("caption_encoder", options.caption_encoder, schema::choice({"mean", "gru"}),
                "Of word vectors. The default is mean.");
  keys.defaulted("caption_units", options.caption_units, schema::positive(),
                 "The size to which each network projects a caption.");
  Keys generator = network_keys(keys.given()["generator"], options.generator_width,
                                options.generator_normalization, options.gan.generator_spectral_norm);
  generator.optional("architecture", options.generator_architecture, schema::choice({"residual", "dcgan"}),
                     "The default is residual.");
  const Keys discriminator =
      network_keys(keys.given()["discriminator"], options.discriminator_width,
                   options.discriminator_normalization, options.gan.discriminator_spectral_norm);
  bind_gan(keys, options.gan, generator, discriminator, options.projection);
}

class TextToImageType final : public GanType {
 public:
  schema::Fields keys() const override { return fields_of(bind_text_to_image); }
  Estimator make(const EstimatorSource& source) const override {
    TextToImageOptions options = read_keys(source.job["estimator"], bind_text_to_image);
    read_gan_sections(source.job, options.gan);
    RunConfig config = source.config;
    if (const Setting words = source.job["estimator"]["max_words"]) config.max_words = words.integer();
    return TextToImageGan(options, config);
  }
  bool holds_classes(const Setting& /*estimator*/, const data::Column& /*column*/) const override {
    return false;
  }

  FolderSettings folder_settings(const Setting& estimator) const override {
    const std::int64_t size = estimator["image_size"].integer();
    return {{.height = size, .width = size, .channels = 3}, {.annotation = data::Annotation::captions}};
  }

  Dataset prepare(const Setting& estimator, const Dataset& dataset) const override {
    const data::Source& source = *dataset.source();
    const auto column_named = [&](std::string_view name) {
      const auto found = std::ranges::find(source.columns(), name, &data::Column::name);
      if (found == source.columns().end()) {
        estimator["type"].reject(
            "a text_to_image_gan needs the features 'image' and 'caption', but the data has no '", name, "'");
      }
      return static_cast<int>(found - source.columns().begin());
    };
    const int image = column_named("image");
    const int caption = column_named("caption");
    const data::ImageOptions wanted = folder_settings(estimator).images;
    const Dims dims = {wanted.height, wanted.width, wanted.channels};
    Dataset pixels = with_unit_pixels(dataset, image);
    if (const Dims& found = source.columns()[image].dims; found != dims)
      reject(source.origin(image), ": found rows of shape ", found, ", but estimator.image_size asks for ",
             dims);
    const data::Column& captions = source.columns()[caption];
    if (!captions.is_text && captions.dims.size() != 1) {
      reject(source.origin(caption), ": found rows of shape ", captions.dims,
             ", expected one embedding vector per row");
    }
    return pixels;
  }
};

}  // namespace

std::unique_ptr<EstimatorType> text_to_image_gan_type() { return std::make_unique<TextToImageType>(); }

}  // namespace lockstep::detail::inline libjobs
