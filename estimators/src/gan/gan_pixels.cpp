#include "lockstep/detail/gan_pixels.h"

#include "lockstep/detail/images.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libestimators {
namespace {

constexpr std::int64_t kMaxChannels = 4;

void require_unit_pixels(const data::Source& source, int column, std::string_view advice) {
  const ValueRange values = range_of_values(source, column);
  if (values.lowest >= 0 && values.highest <= 1) return;
  try {  // for the place of the first such value
    require_unit_interval(source, column, source.rows(), "a pixel");
  } catch (const InputError& error) {
    reject(error.what(),
           "; if all the pictures have another range, give it as `pixel_range`, such as [0, 255]", advice);
  }
}

}  // namespace

Dataset with_unit_pixels(const Dataset& dataset, int column, std::string_view advice) {
  const data::Source& source = *dataset.source();
  const data::Column& given = source.columns()[column];
  if (const Dims& dims = given.dims; dims.size() == 3 && dims[0] <= kMaxChannels && dims[2] > kMaxChannels) {
    reject(source.origin(column), ": found pictures of shape ", dims,
           ", expected the channels last; save x.transpose(0, 2, 3, 1)", advice);
  }
  data::PixelRange from = given.pixels.value_or(kUnitPixels);
  // Bytes of only 0 and 1 are black and white.
  if (!given.pixels && given.dtype == DType::uint8 && range_of_values(source, column).highest > 1)
    from = kBytePixels;
  Dataset pixels = with_pixels(dataset, column, from, kUnitPixels,
                               is_floating(given.dtype) ? given.dtype : DType::float32);
  if (!given.is_file) require_unit_pixels(*pixels.source(), column, advice);
  return pixels;
}

}  // namespace lockstep::detail::inline libestimators
