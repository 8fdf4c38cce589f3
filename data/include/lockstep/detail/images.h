// Images as arrays, and what others need to know of an image folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// Whether one row has the shape [height, width] or [height, width, 1 or 3].
bool is_image(std::span<const std::int64_t> row);

/// Converts images in [0, 1] to uint8 [N, height, width, channels].
Array to_pixels(const Array& images);
/// Crops and resizes images in [0, 1] as those of files are.
Array fit_images(const Array& images, std::int64_t height, std::int64_t width, std::int64_t channels);

struct ValueRange {
  double lowest = 0, highest = 0;
  bool whole = true;  ///< whether every value is an integer
};
/// The minimum and maximum over all rows of a column.
ValueRange range_of_values(const data::Source& source, int column);

/// Converts a column of images from one range to another as it is read. An integer `dtype` rounds them.
Dataset with_pixels(const Dataset& dataset, int column, data::PixelRange from, data::PixelRange to,
                    DType dtype);
/// Outside training, gives the centre of each image after fitting it to `margin` more pixels each way. That
/// is the scale of a random crop. The column's pixels must be float32 in [0, 1].
Dataset with_centre_crop(const Dataset& dataset, int column, std::int64_t margin);
/// Fits a column of image files to their size in this way. Arrays have been fitted already.
Dataset with_fit(const Dataset& dataset, int column, std::optional<data::ImageFit> fit);

/// The classes that data::image_folder() would find, or none. Those of `options` only keep a folder such as
/// train/ from being taken for a split.
std::vector<std::string> classes_of_folder(const std::filesystem::path& folder,
                                           const data::ImageFolderOptions& options = {});
/// Whether a file's extension is that of an image format that we can decode.
bool is_image_name(const std::filesystem::path& file);
/// Whether data::image_folder() reads a file of this name.
bool is_read_with_images(const std::filesystem::path& file);
/// The text file that goes with an image, or with a .npy file of embeddings.
std::filesystem::path captions_beside(const std::filesystem::path& file);

}  // namespace lockstep::detail::inline libdata
