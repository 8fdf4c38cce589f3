#include <algorithm>

#include "keys/run_keys.h"
#include "lockstep/detail/gan_pixels.h"
#include "lockstep/detail/json.h"
#include "lockstep/text_to_image_gan.h"
#include "types/gan_architectures.h"

namespace lockstep::detail::inline libjobs {
namespace {

void bind_text_to_image(Keys& keys, TextToImageOptions& options) {
  bind_image_size(keys, options.image_size);
  keys.add(schema::optional("text_encoder", schema::path_or_hub_name(),
                            "A pretrained sentence encoder, in place of learned word vectors."));
  keys.defaulted("word_size", options.word_size, schema::positive(),
                 "The length of a learned word vector, if captions are text.");
  keys.add(max_words_field());
  keys.optional("caption_encoder", options.caption_encoder, schema::choice({"mean", "gru"}),
                "Of word vectors. The default is mean.");
  keys.defaulted("caption_units", options.caption_units, schema::positive(),
                 "The size to which each network projects a caption.");
  Keys generator =
      network_keys(keys.given()["generator"], options.generator_width, options.generator_normalization);
  Keys discriminator = network_keys(keys.given()["discriminator"], options.discriminator_width,
                                    options.discriminator_normalization);
  add_generator_architectures(generator, {"residual", "dcgan"});
  add_discriminator_architectures(discriminator, {"residual"});
  bind_gan(keys, options.gan, generator, discriminator, options.projection);
}

Pretrained text_encoder_of(const EstimatorSource& source) {
  const Setting estimator = source.job["estimator"];
  // A checked job has every default filled in, so only another value shows that word_size was given.
  const Setting word_size = estimator["word_size"];
  for (const Setting& key : {estimator["caption_encoder"], source.job["data"]["train"]["embeddings"],
                             word_size.integer() == TextToImageOptions().word_size ? Setting() : word_size}) {
    if (key) key.reject("it would do nothing, since the text_encoder reads the captions");
  }
  return source.pretrained.network(estimator["text_encoder"]);
}

TextToImageOptions text_to_image_options(const EstimatorSource& source) {
  const Setting estimator = source.job["estimator"];
  const Setting generator = estimator["generator"], discriminator = estimator["discriminator"];
  TextToImageOptions options = read_keys(estimator, bind_text_to_image);
  read_gan_sections(source, options.gan);
  if (estimator["text_encoder"]) options.text_encoder = text_encoder_of(source);
  if (text_or_empty(generator["architecture"]) == "dcgan")
    options.generator_architecture = GeneratorArchitecture::dcgan;
  const auto basics = [&](std::int64_t width, const Normalization& normalization) {
    return NetworkBasics{options.image_size, 3, width, normalization, options.caption_units};
  };
  options.generator =
      chosen_generator(generator, basics(options.generator_width, options.generator_normalization));
  options.discriminator = chosen_discriminator(
      discriminator, basics(options.discriminator_width, options.discriminator_normalization),
      source.pretrained);
  if (has_own_spectral_norm(discriminator)) options.gan.discriminator_spectral_norm = false;
  return options;
}

class TextToImageType final : public GanType {
 public:
  schema::Fields keys() const override { return fields_of(bind_text_to_image); }
  Estimator make(const EstimatorSource& source) const override {
    const TextToImageOptions options = text_to_image_options(source);
    return TextToImageGan(options, with_input_keys(gan_config(source), source.job["estimator"]));
  }
  void complete(Setting& job) const override { complete_backbone(job); }
  bool holds_classes(const Setting& /*estimator*/, const data::Column& /*column*/) const override {
    return false;
  }

  FolderSettings folder_settings(const Setting& estimator) const override {
    const auto [height, width] = image_size_of(estimator);
    return {{.height = height, .width = width, .channels = 3}, {.annotation = data::Annotation::captions}};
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
