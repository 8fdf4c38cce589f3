#include <algorithm>

#include "job/estimator_types.h"
#include "job/gan_settings.h"
#include "lockstep/text_to_image_gan.h"
#include "models/gan/pixels.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;

Estimator make(const Setting& job, const RunConfig& config) {
  const Setting estimator = job["estimator"];
  const Setting encoder = estimator["caption_encoder"];
  const Setting projection = estimator["discriminator"]["projection"];
  const Setting architecture = estimator["generator"]["architecture"];
  return TextToImageGan(
      {.image_size = estimator["image_size"].integer(),
       .word_size = estimator["word_size"].integer(),
       .caption_units = estimator["caption_units"].integer(),
       .generator_width = estimator["generator"]["width"].integer(),
       .discriminator_width = estimator["discriminator"]["width"].integer(),
       .gan = gan_options_of(job),
       .caption_encoder = encoder && encoder.text() == "gru" ? CaptionEncoder::gru : CaptionEncoder::mean,
       .generator_normalization = normalization_of(estimator["generator"]),
       .discriminator_normalization = normalization_of(estimator["discriminator"]),
       .projection = projection && projection.boolean(),
       .generator_architecture = architecture && architecture.text() == "dcgan"
                                     ? GeneratorArchitecture::dcgan
                                     : GeneratorArchitecture::residual},
      config);
}

data::ImageOptions pictures(const Setting& estimator) {
  const std::int64_t size = estimator["image_size"].integer();
  return {.height = size, .width = size, .channels = 3};
}

Dataset checked(const Setting& estimator, const Dataset& dataset) {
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
  const data::ImageOptions wanted = pictures(estimator);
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

schema::Field size(const char* name, std::int64_t fallback, const char* doc) {
  return defaulted(name, schema::integer().at_least(1), cat(fallback), doc);
}

}  // namespace

EstimatorType text_to_image_gan_type() {
  const TextToImageOptions usual;
  schema::Fields fields = {
      defaulted("image_size", schema::choice({"32", "64", "128"}), cat(usual.image_size),
                "The pictures' height and width."),
      size("word_size", usual.word_size, "The length of a learned word vector, if captions are text."),
      schema::optional("caption_encoder", schema::choice({"mean", "gru"}),
                       "Of word vectors. The default is mean."),
      size("caption_units", usual.caption_units, "The size to which each network projects a caption.")};
  const schema::Fields shared = gan_fields(
      {usual.gan, usual.generator_width, usual.discriminator_width},
      {schema::optional("architecture", schema::choice({"residual", "dcgan"}), "The default is residual.")});
  fields.insert(fields.end(), shared.begin(), shared.end());
  return {.schema = {"text_to_image_gan", fields},
          .optimizer = gan_optimizer_schema(),
          .pictures = pictures,
          .prepare = checked,
          .make_gan = make};
}

}  // namespace lockstep::detail
