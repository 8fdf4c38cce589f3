#include "gan_quality/pretrained_extractor.h"

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/backbone.h"
#include "lockstep/detail/files.h"
#include "lockstep/detail/schema.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libestimators {
namespace {

bool names_pretrained_network(const std::filesystem::path& model) {
  if (model.empty()) return false;
  std::error_code ignored;
  const bool is_hub_name = !schema::path_or_hub_name().check(Setting::scalar(model)).text().starts_with('/');
  return is_hub_name || extension_of(model) == ".safetensors" ||
         std::filesystem::exists(model / "config.json", ignored);
}

}  // namespace

std::optional<PretrainedExtractor> open_pretrained_extractor(const FeatureExtractor& options,
                                                             const RunConfig& config) {
  Communicator& ranks = *config.communicator;
  if (!agree(ranks, [&] { return ranks.rank().index == 0 && names_pretrained_network(options.model); })) {
    if (options.image_size) reject("image_size is for a pretrained network; any other extractor has its own");
    return std::nullopt;
  }
  if (options.black != options.white || options.from_logits)
    reject("a pretrained network needs no input_range or from_logits; leave them out");
  const Pretrained network(options.model, config.communicator);
  const data::ImageOptions own = network.pictures();
  if (own.height == 0) reject("expected a network for pictures");
  const bool is_fid = network.architecture() == kFidInception;
  if (is_fid && (options.image_size || !options.layer.empty()))
    reject("the standard FID has its own image_size and layer; leave them out");
  if (options.image_size && options.image_size < 1)
    reject("expected an image_size of 1 or more, found ", *options.image_size);

  const Size2d size = options.image_size ? Size2d(*options.image_size) : Size2d(own.height, own.width);
  PretrainedOptions part;
  if (!options.layer.empty()) part = {.outputs = {options.layer}};
  const ResizeOptions filter = is_fid ? ResizeOptions() : ResizeOptions{Interpolation::bicubic, true};
  const auto model_fn = [=](const Scope& scope, const Features& features, const Features& /*labels*/) {
    // Published figures are those of pictures that were saved in 8 bits.
    const Tensor saved = round(clip(features.only(), 0, 1) * 255) / 255;
    const Tensor found = network(scope.frozen(), resize(saved, size, filter), part);
    const Tensor places = reshape(found, {found.dim(0), -1, found.dim(-1)});
    return EstimatorSpec{.predictions = {{"features", mean(places, {1})}}};
  };
  const data::Column images{
      .name = "image", .dims = {size.height, size.width, 3}, .pixels = data::PixelRange()};
  return PretrainedExtractor{Predictor::untrained(model_fn, {images}, config), is_fid};
}

}  // namespace lockstep::detail::inline libestimators
