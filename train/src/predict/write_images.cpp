#include "lockstep/write_images.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/files.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"
#include "predict/pixel_scaler.h"

namespace lockstep {
namespace detail::inline libtrain {
namespace {

Array with_batch_axis(const Array& images) {
  Dims dims = images.dims();
  if (is_image(dims)) dims.insert(dims.begin(), 1);
  if (dims.empty() || images.size() == 0 || !is_image(std::span(dims).subspan(1))) {
    reject("found an array of shape ", images.dims(),
           ", expected [height, width] or [height, width, 1 or 3], with or without a batch axis first");
  }
  Array batch(images.dtype(), dims);
  std::ranges::copy(images.bytes(), batch.bytes().begin());
  return batch;
}

Array checked_pixels(const Array& images, const std::optional<data::PixelRange>& range) {
  const Array batch = with_batch_axis(images).cast(DType::float32);
  const std::span<const float> values = batch.values<float>();
  const auto fault = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (fault != values.end()) {
    reject("found ", *fault, " in image ", (fault - values.begin()) / (batch.size() / batch.dims().front()),
           ", expected a finite number");
  }
  const bool are_bytes = images.dtype() == DType::uint8;
  PixelScaler scaler(range.value_or(are_bytes ? kBytePixels : kUnitPixels));
  Array pixels = scaler.pixels_of(batch);
  if (!range && !are_bytes)
    scaler.require_plausible("the values", "; give those of black and white as WriteImagesOptions::range");
  return pixels;
}

void check_destination(const std::filesystem::path& output, std::int64_t count, std::int64_t labels) {
  if (is_folder_output(output)) {
    if (labels > 0) reject("labels would do nothing, since a folder has no grid");
  } else if (extension_of(output) != ".png") {
    reject("expected a name ending in .png, or a folder");
  } else if (labels > 0 && count % labels != 0) {
    reject("found ", counted(count, "image"), ", which ", labels, " labels cannot share equally");
  }
}

std::unique_ptr<RowWriter> image_writer(const std::filesystem::path& output, std::int64_t count,
                                        const std::vector<std::string>& labels) {
  if (is_folder_output(output)) return png_folder_writer(output, count);
  if (!labels.empty()) return grid_writer(output, labels, count / std::ssize(labels));
  return count == 1 ? png_writer(output) : grid_writer(output, {""}, count);
}

}  // namespace
}  // namespace detail::inline libtrain

void write_images(const Array& images, const std::filesystem::path& output,
                  const WriteImagesOptions& options) {
  const Array pixels = detail::located(output.string(), [&] {
    Array checked = detail::checked_pixels(images, options.range);
    detail::check_destination(output, checked.dims().front(), std::ssize(options.labels));
    return checked;
  });
  if (rank_of(*(options.communicator ? options.communicator : world())) != 0) return;
  const auto writer = detail::image_writer(output, pixels.dims().front(), options.labels);
  writer->put(pixels, 0, 1);
  writer->finish();
}

}  // namespace lockstep
