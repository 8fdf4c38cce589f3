#include "images_to_predict.h"

#include <algorithm>

#include "lockstep/detail/images.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libjobs {
namespace {

/// Rejects an input whose rows are neither [height, width] nor [height, width, 1 or 3].
std::int64_t channels_for(const std::filesystem::path& path, const data::Column& input) {
  const Dims& dims = input.dims;
  if (!is_image(dims)) {
    reject(path, ": expected a .npy file, since the model's '", input.name, "' has rows of shape ", dims,
           ", which is no picture",
           dims.size() == 3 && dims[0] == 3
               ? " with its channels last; a job's `pretrained` layer gives pictures to such a network"
               : "");
  }
  if (!is_floating(input.dtype) && input.dtype != DType::uint8 && !input.pixels)
    reject(path, ": expected a .npy file, since the model's '", input.name, "' is ", input.dtype,
           ", which holds no pixels");
  return dims.size() == 2 ? 1 : dims[2];
}

/// Drops the channel axis for an input that has none.
Dataset with_axes_of(const data::Column& input, const Dataset& images) {
  const Dims& fitted = images.source()->columns().front().dims;
  return input.dims.size() == 2 ? with_dims(images, 0, {fitted[0], fitted[1]}) : images;
}

}  // namespace

Dataset open_images(const std::filesystem::path& path, const data::Column& input) {
  const std::int64_t channels = channels_for(path, input);
  return with_axes_of(input, data::images(path, {.height = std::max<std::int64_t>(input.dims[0], 0),
                                                 .width = std::max<std::int64_t>(input.dims[1], 0),
                                                 .channels = channels,
                                                 .cache_megabytes = 0}));
}

std::vector<Dataset> open_images_at_own_sizes(const std::filesystem::path& path, const data::Column& input) {
  std::vector<Dataset> parts = data::images_at_own_sizes(path, channels_for(path, input));
  for (Dataset& part : parts) part = with_axes_of(input, part);
  return parts;
}

}  // namespace lockstep::detail::inline libjobs
