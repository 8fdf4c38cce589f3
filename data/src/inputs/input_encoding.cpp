#include "lockstep/detail/input_encoding.h"

#include <nlohmann/json.hpp>

#include "lockstep/detail/images.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libdata {
namespace {

using Json = nlohmann::ordered_json;

/// Grey images come with or without an axis for their one channel.
bool differs_by_grey_axis(const Column& given, const Column& wanted) {
  return (given.pixels || wanted.pixels) && given.dims != wanted.dims && is_image(given.dims) &&
         is_image(wanted.dims) && given.dims[0] == wanted.dims[0] && given.dims[1] == wanted.dims[1] &&
         element_count(given.dims) == element_count(wanted.dims);
}

}  // namespace

std::vector<Column> ArrayEncoding::sources(const ModelInput& input) const { return {input.column}; }

EncodedColumn ArrayEncoding::apply(const ModelInput& input, const RawData& raw) const {
  const int column = raw.column_for(input);
  const Column& given = raw.dataset().source()->columns()[column];
  const Column& wanted = input.column;
  Dataset data = raw.dataset();
  if (differs_by_grey_axis(given, wanted)) {
    data = with_dims(data, column, wanted.dims);
  } else if (given.is_text || given.dims != wanted.dims) {
    reject(data.source()->origin(column), ": found ",
           given.is_text ? "text" : cat("rows of shape ", given.dims), ", but the model's '", wanted.name,
           "' takes rows of shape ", wanted.dims);
  }
  data = with_fit(data, column, wanted.fit);
  data = with_class_numbers(data, column, wanted.classes);
  // An image that is a label must stay aligned with one that is a feature.
  if (wanted.is_label && needs_centre_crop(given, wanted)) {
    if (given.dtype != DType::float32 || !is_image(given.dims)) {
      reject(data.source()->origin(column), ": the label '", wanted.name,
             "' is cropped like the model's images, so it must be an image of float32, but it is ",
             given.dtype, ' ', given.dims);
    }
    data = with_centre_crop(data, column, wanted.random_crop);
  }
  return {(wanted.is_label ? data : conform_values(data, column, input)).source(), column, {column}};
}

std::string ArrayEncoding::description(const ModelInput& input) const {
  const std::optional<data::PixelRange>& range = input.column.pixels;
  if (!range) return {};
  Json all{
      {"kind", "pixels"}, {"range", {range->black, range->white}}, {"crop_margin", input.column.random_crop}};
  if (const std::optional<data::ImageFit>& fit = input.column.fit)
    all["resize"] = {{"shorter_side", fit->shorter_side}, {"filter", fit->bicubic ? "bicubic" : "bilinear"}};
  return all.dump();
}

}  // namespace lockstep::detail::inline libdata
