#include <algorithm>

#include "job/estimator_types.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/text_to_image_gan.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;

Estimator make(const Setting& estimator, const Setting& optimizer, const RunConfig& config) {
  TextToImageOptions options{.image_size = estimator["image_size"].integer(),
                             .word_size = estimator["word_size"].integer(),
                             .caption_units = estimator["caption_units"].integer(),
                             .generator_width = estimator["generator"]["width"].integer(),
                             .discriminator_width = estimator["discriminator"]["width"].integer(),
                             .gan = {.noise_size = estimator["noise_size"].integer(),
                                     .mismatch_weight = estimator["mismatch_weight"].number(),
                                     .generator_average = estimator["generator_average"].number()}};
  const bool shared = static_cast<bool>(optimizer["type"]);
  options.gan.generator_optimizer = make_optimizer(shared ? optimizer : optimizer["generator"]);
  options.gan.discriminator_optimizer = make_optimizer(shared ? optimizer : optimizer["discriminator"]);
  return TextToImageGan(options, config);
}

data::ImageOptions pictures(const Setting& estimator) {
  const std::int64_t size = estimator["image_size"].integer();
  return {.height = size, .width = size, .channels = 3};
}

void adapt(Setting& estimator, const data::Source& source) {
  const auto column_named = [&](std::string_view name) {
    const auto found = std::ranges::find(source.columns(), name, &data::Column::name);
    if (found == source.columns().end()) {
      estimator["type"].reject(
          "a text_to_image_gan needs the features 'image' and 'caption', but data.train has no '", name, "'");
    }
    return static_cast<int>(found - source.columns().begin());
  };
  const int image = column_named("image");
  const int caption = column_named("caption");
  const data::ImageOptions wanted = pictures(estimator);
  const Dims dims = {wanted.height, wanted.width, wanted.channels};
  const data::Column& images = source.columns()[image];
  if (images.dims != dims || !is_floating(images.dtype)) {
    reject(source.origin(image), ": found ", images.dtype, " rows of shape ", images.dims,
           ", but estimator.image_size asks for float32 ", dims, " with pixels in [0, 1]");
  }
  constexpr std::int64_t kSampledRows =
      256;  // enough to notice another scale, without decoding every picture
  require_unit_interval(source, image, kSampledRows, "a pixel");
  const data::Column& captions = source.columns()[caption];
  if (!captions.is_text && captions.dims.size() != 1) {
    reject(source.origin(caption), ": found rows of shape ", captions.dims,
           ", expected one embedding vector per row");
  }
}

schema::Field size(const char* name, std::int64_t fallback, const char* doc) {
  return defaulted(name, schema::integer().at_least(1), cat(fallback), doc);
}

schema::Field share(const char* name, double fallback, const char* doc) {
  return defaulted(name, schema::number().at_least(0).below(1), cat(fallback), doc);
}

}  // namespace

EstimatorType text_to_image_gan_type() {
  const TextToImageOptions usual;
  const auto network = [](const char* name, std::int64_t width) {
    return defaulted(name, schema::record({size("width", width, "Channels grow in multiples of it.")}), "{}",
                     "The network's size.");
  };
  return {
      .schema =
          {"text_to_image_gan",
           {defaulted("image_size", schema::choice({"32", "64", "128"}), cat(usual.image_size),
                      "The pictures' height and width."),
            size("noise_size", usual.gan.noise_size, "The length of the noise vector."),
            size("word_size", usual.word_size, "The length of a learned word vector, if captions are text."),
            size("caption_units", usual.caption_units, "The size to which each network projects a caption."),
            network("generator", usual.generator_width), network("discriminator", usual.discriminator_width),
            defaulted("loss", schema::choice({"non_saturating"}), "non_saturating", "The adversarial loss."),
            share("mismatch_weight", usual.gan.mismatch_weight,
                  "The weight of real pictures with wrong captions."),
            share("generator_average", usual.gan.generator_average,
                  "Decay of the averaged generator; 0 keeps none.")}},
      .optimizer = schema::either(
          {optimizer_schema(),
           schema::record({schema::required("generator", optimizer_schema(), "The generator's."),
                           schema::required("discriminator", optimizer_schema(), "The discriminator's.")})}),
      .make = make,
      .adapt = adapt,
      .pictures = pictures};
}

}  // namespace lockstep::detail
