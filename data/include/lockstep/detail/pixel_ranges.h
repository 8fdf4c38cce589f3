// The range of pixels that a model takes, and how images in any container are brought to it.
#pragma once

#include "lockstep/dataset.h"
#include "lockstep/detail/input_encoding.h"

namespace lockstep::detail::inline libdata {

inline constexpr data::PixelRange kUnitPixels{0, 1}, kBytePixels{0, 255};

/// Whether the input is an array that holds images or has their shape.
bool may_be_images(const ModelInput& input);

/// Whether rows could be images that are flattened, such as [784], or have their channels first, or four.
bool has_other_image_layout(const Dims& dims);
/// The inputs that may be images. An array of another layout counts only if it is the only array.
std::vector<ModelInput*> image_inputs(std::vector<ModelInput>& inputs);

/// Sets the input's pixel range and marks it as known.
void set_pixels(ModelInput& input, data::PixelRange range);
/// Calls set_pixels() for each input that may be an image. Rejects a model without one.
void set_input_range(std::vector<ModelInput>& inputs, data::PixelRange range);
/// Sets the range that all the values of a training array suggest, if they suggest one.
void infer_pixels(ModelInput& input, const data::Source& source, int column);

[[noreturn]] void reject_unknown_range(const std::string& origin, const ModelInput& input);

/// Converts a column of numbers to the input's dtype, and images also to its range and scale. Rejects an
/// array whose values contradict that range.
Dataset conform_values(const Dataset& dataset, int column, const ModelInput& input);
/// Whether the rows must still be brought to the scale that a model's `random_crop` gave them in training.
bool needs_centre_crop(const data::Column& given, const data::Column& wanted);

}  // namespace lockstep::detail::inline libdata
