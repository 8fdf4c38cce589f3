#include "lockstep/detail/pixel_ranges.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/images.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libdata {
namespace {

using data::PixelRange;
using Pixels = ModelInput::Pixels;

constexpr PixelRange kSignedPixels{-1, 1};
/// An array whose maximum is at most this may hold counts, or images with few grey levels.
constexpr double kDimmestWhite = 32;
/// With fewer images than this, all may be brighter than mid-grey by chance.
constexpr std::int64_t kMinWithDarkPixels = 8;
constexpr std::int64_t kSmallestSide = 8;

bool is_array(const ModelInput& input) {
  return !input.column.is_label && input.encoded_as<ArrayEncoding>() != nullptr && !input.column.dims.empty();
}

bool is_square_image(std::int64_t pixels) {
  const std::int64_t side = std::llround(std::sqrt(static_cast<double>(pixels)));
  return side >= kSmallestSide && side * side == pixels;
}

/// Rows such as [100, 3] have an image's shape, but are likelier a series of measurements.
bool has_image_size(const Dims& dims) {
  if (!is_image(dims)) return has_other_image_layout(dims);
  return std::min(dims[0], dims[1]) >= (dims.size() == 3 ? 4 : kSmallestSide);
}

std::optional<PixelRange> likely_range(const ValueRange& values, const Dims& dims) {
  if (values.lowest >= 0 && values.highest <= 1) return kUnitPixels;
  // Other real numbers in flat rows are likelier embeddings or measurements.
  if (dims.size() == 1 && !values.whole) return std::nullopt;
  if (values.lowest >= 0 && values.highest <= 255 && values.highest > kDimmestWhite) return kBytePixels;
  const bool fills_signed =
      values.lowest >= -1 && values.lowest < -0.75 && values.highest <= 1 && values.highest > 0.75;
  return fills_signed ? std::optional(kSignedPixels) : std::nullopt;
}

/// Noise and resampling overshoot a range, so values may pass it by half its width.
bool contradicts(const ValueRange& values, bool must_have_dark, const ModelInput& input) {
  const PixelRange own = *input.column.pixels;
  const bool known = input.pixels == Pixels::known;
  const double slack = (own.white - own.black) / 2;
  const bool too_high = values.highest > own.white + slack;
  if (known && (too_high || values.lowest < own.black - slack)) return true;
  const std::optional<PixelRange> likely = likely_range(values, input.column.dims);
  if (!likely || likely == own) return false;
  if (likely == kBytePixels) return too_high;
  if (values.whole) return false;
  if (own == kSignedPixels) return known && must_have_dark;
  return own == kUnitPixels || own == kBytePixels;
}

/// The pixel range of a uint8 array. Empty if its values are so small that it may be a mask.
std::optional<PixelRange> range_of_bytes(const ValueRange& values, const ModelInput& input) {
  if (input.pixels == Pixels::known) return values.highest == 1 ? std::nullopt : std::optional(kBytePixels);
  if (values.highest > kDimmestWhite) return kBytePixels;
  const bool may_be_counts = !is_floating(input.column.dtype) || input.column.dims.size() == 1;
  return values.highest <= 1 || may_be_counts ? input.column.pixels : std::nullopt;
}

/// The first usual range that holds the values, or else their own.
PixelRange range_around(const ValueRange& values) {
  for (const PixelRange range : {kUnitPixels, kSignedPixels, kBytePixels, PixelRange{0, 65535}}) {
    if (values.lowest >= range.black && values.highest <= range.white) return range;
  }
  return {std::floor(values.lowest), std::ceil(values.highest)};
}

/// The range of an array that does not say its own.
PixelRange range_of_array(const data::Source& source, int column, const ModelInput& input) {
  const PixelRange own = *input.column.pixels;
  const bool is_bytes = source.columns()[column].dtype == DType::uint8;
  if (is_bytes && own == kBytePixels) return own;
  if (input.pixels != Pixels::known && !has_image_size(input.column.dims)) return own;
  const ValueRange values = range_of_values(source, column);
  if (const auto range = is_bytes ? range_of_bytes(values, input) : std::nullopt) return *range;
  const bool must_have_dark = source.rows() >= kMinWithDarkPixels || source.columns()[column].was_image;
  if (!is_bytes && !contradicts(values, must_have_dark, input)) return own;
  const PixelRange likely = is_bytes ? kBytePixels : range_around(values);
  reject(source.origin(column), ": found values from ", rounded_text(values.lowest, 4), " to ",
         rounded_text(values.highest, 4), ", but the model's '", input.column.name, "' takes pixels from ",
         own.black, " to ", own.white,
         "; say which values are black and white in this array, as with pixel_range=[", likely.black, ',',
         likely.white,
         "] after `predict`, `pixel_range` in a job's data, or data::with_pixel_range(). With [", own.black,
         ',', own.white, "] it goes in as it is");
}

}  // namespace

bool may_be_images(const ModelInput& input) {
  return is_array(input) && (input.column.pixels || is_image(input.column.dims));
}

bool has_other_image_layout(const Dims& dims) {
  constexpr std::int64_t kMaxChannels = 4;
  if (dims.size() == 1) return is_square_image(dims[0]) || (dims[0] % 3 == 0 && is_square_image(dims[0] / 3));
  return dims.size() == 3 && !is_image(dims) && std::min(dims[0], dims[2]) <= kMaxChannels &&
         std::min(dims[1], std::max(dims[0], dims[2])) >= kSmallestSide;
}

std::vector<ModelInput*> image_inputs(std::vector<ModelInput>& inputs) {
  const bool has_one_array = std::ranges::count_if(inputs, is_array) == 1;
  std::vector<ModelInput*> images;
  for (ModelInput& input : inputs) {
    if (may_be_images(input) ||
        (has_one_array && is_array(input) && has_other_image_layout(input.column.dims)))
      images.push_back(&input);
  }
  return images;
}

void set_pixels(ModelInput& input, PixelRange range) {
  if (!(range.black < range.white))
    reject("found the input_range [", range.black, ", ", range.white, "], expected black below white");
  input.column.pixels = range;
  input.pixels = Pixels::known;
}

void set_input_range(std::vector<ModelInput>& inputs, PixelRange range) {
  const bool has_one_array = std::ranges::count_if(inputs, is_array) == 1;
  const auto is_meant = has_one_array ? is_array : may_be_images;
  if (std::ranges::none_of(inputs, is_meant))
    reject("input_range would do nothing, since the model takes no pictures");
  for (ModelInput& input : inputs) {
    if (is_meant(input)) set_pixels(input, range);
  }
}

void infer_pixels(ModelInput& input, const data::Source& source, int column) {
  const ValueRange values = range_of_values(source, column);
  const bool is_bytes = input.column.dtype == DType::uint8 && values.highest > 1;
  input.column.pixels = is_bytes ? kBytePixels : likely_range(values, input.column.dims);
  input.pixels = input.column.pixels ? Pixels::inferred : Pixels::unknown;
}

void reject_unknown_range(const std::string& origin, const ModelInput& input) {
  reject(origin, ": the model does not say which range of pixels its '", input.column.name,
         "' takes; give its black and white, such as [0,255], [0,1] or [-1,1], as input_range=[0,255] after "
         "`predict` or `export`, or as `input_range` beside the model in a job");
}

bool needs_centre_crop(const data::Column& given, const data::Column& wanted) {
  return wanted.random_crop > 0 && (given.is_file || given.random_crop == 0);
}

Dataset conform_values(const Dataset& dataset, int column, const ModelInput& input) {
  const data::Source& source = *dataset.source();
  const data::Column& given = source.columns()[column];
  const data::Column& wanted = input.column;
  std::optional<PixelRange> to = wanted.pixels;
  if (!to && given.pixels) {
    // A checkpoint before version 3 takes images as their readers give them.
    const bool is_vector = wanted.dims.size() < 2 && !has_other_image_layout(wanted.dims);
    const bool as_read = given.pixels == kUnitPixels && (input.pixels == Pixels::unrecorded || is_vector);
    if (wanted.dtype == DType::uint8) {
      to = kBytePixels;
    } else if (!as_read) {
      reject_unknown_range(source.origin(column), input);
    }
  }
  if (!to) return with_dtype(dataset, column, wanted.dtype);

  const PixelRange from = given.pixels ? *given.pixels : range_of_array(source, column, input);
  if (needs_centre_crop(given, wanted)) {
    const Dataset unit = with_pixels(dataset, column, from, kUnitPixels, DType::float32);
    return with_pixels(with_centre_crop(unit, column, wanted.random_crop), column, kUnitPixels, *to,
                       wanted.dtype);
  }
  return from == *to ? with_dtype(dataset, column, wanted.dtype)
                     : with_pixels(dataset, column, from, *to, wanted.dtype);
}

}  // namespace lockstep::detail::inline libdata
