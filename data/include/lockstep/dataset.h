#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/array.h"
#include "lockstep/csv_options.h"
#include "lockstep/row.h"

namespace lockstep::data {

/// The pixel values of black and white, such as {0, 255}.
struct PixelRange {
  double black = 0, white = 1;
  bool operator==(const PixelRange&) const = default;
};

/// How the library of a pretrained network brings a picture to its size. It resizes as Pillow does, in 8
/// bits, and then crops the centre.
struct ImageFit {
  std::int64_t shorter_side = 0;  ///< before the crop; with 0, the picture is stretched to the size
  bool bicubic = false;           ///< or else bilinear
  bool rounds_margin = false;     ///< whether half a pixel of margin goes to the even side, and not down
  bool operator==(const ImageFit&) const = default;
};

struct Column {
  std::string name;
  DType dtype = DType::float32;
  Dims dims;  ///< of one row
  bool is_label = false;
  bool is_text = false;    ///< read by Source::text; dtype and dims do not apply
  bool has_names = false;  ///< the column holds numbers, and Source::text gives their names
  bool is_file = false;    ///< each row is a file: Source::locate gives its path, and Source::text its name

  std::optional<PixelRange> pixels = {};  ///< set if the rows are known to be images
  /// As ImageFolderOptions::random_crop. Rows that are no files have been enlarged and cropped already.
  std::int64_t random_crop = 0;
  std::vector<std::string> classes = {};  ///< the class names, for a column of class numbers
  /// The options with which a CSV column was read. `decimal` is set if the file has decimal commas.
  std::shared_ptr<const CsvOptions> csv = {};
  bool random_flip = false;          ///< as ImageFolderOptions::random_flip
  bool was_image = false;            ///< the rows were images of a known range before a function had them
  std::optional<ImageFit> fit = {};  ///< as ImageOptions::fit
};

/// A table whose rows can be read in any order, from several threads at once.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::int64_t rows() const = 0;
  virtual const std::vector<Column>& columns() const = 0;

  /// Fills `out`, which has the column's dtype and the shape [rows.size(), dims...]. A RowContext that is
  /// made in here tells a row's epoch, and draws its random numbers.
  virtual void read(int column, std::span<const std::int64_t> rows, Array& out) const = 0;
  /// One value of a text column.
  virtual std::string text(int column, std::int64_t row) const;

  /// Where a column comes from, for messages: "labels.npy". The default is the column's name.
  virtual std::string origin(int column) const;
  /// Where a value comes from, for messages: "labels.npy: row 17".
  virtual std::string locate(int column, std::int64_t row) const;

  /// The first row of each block, rising from 0, for a source with slow random access. Shuffling then mixes
  /// the rows of kBlocksPerBuffer random blocks at a time. By default there are no blocks.
  virtual std::span<const std::int64_t> blocks() const { return {}; }
  static constexpr std::int64_t kBlocksPerBuffer = 128;
};

/// A source, and the order and batches in which to read it. Copies share the source.
class Dataset {
 public:
  explicit Dataset(std::shared_ptr<const Source> source);

  /// Shuffles the rows anew in every epoch. The order depends only on the job's seed.
  [[nodiscard]] Dataset shuffle() const;
  /// Sets the global batch size, which is split among the ranks. An epoch's last batch may be short.
  [[nodiscard]] Dataset batch(std::int64_t size) const;
  /// Passes each row through `function` as it is read. Every row must come out with the same columns, dtypes
  /// and shapes. The results are plain arrays, without a pixel range.
  [[nodiscard]] Dataset map(RowFunction function) const;
  /// Makes an epoch of `count` copies of the rows. Each copy is augmented and mapped with its own randomness.
  [[nodiscard]] Dataset repeat(std::int64_t count) const;

  const std::shared_ptr<const Source>& source() const { return source_; }
  bool shuffled() const { return shuffled_; }
  /// The global batch size, or 0 until batch() sets it.
  std::int64_t batch_size() const { return batch_size_; }

 private:
  std::shared_ptr<const Source> source_;
  bool shuffled_ = false;
  std::int64_t batch_size_ = 0;
};

struct NamedFile {
  std::string name;
  std::filesystem::path path;
};

struct NamedArray {
  std::string name;
  Array array;
};

/// A part of a zip. Its only feature takes the name, and any other column becomes "NAME/COLUMN". An empty
/// name leaves the columns as they are.
struct NamedDataset {
  std::string name;
  Dataset dataset;
};

struct ZipOptions {
  bool shortest = false;  ///< ends with the shortest data set, instead of refusing different lengths
  bool aligned = true;    ///< refuses image folders whose flips, crops or file names would not match
};

/// Images of another size are cropped about their centre to this aspect ratio, then resized.
struct ImageOptions {
  std::int64_t height = 0;    ///< 0: that of the first image
  std::int64_t width = 0;     ///< 0: that of the first image
  std::int64_t channels = 3;  ///< 1 or 3
  /// The limit of each process's cache of decoded images, in MiB.
  std::int64_t cache_megabytes = 512;
  std::optional<ImageFit> fit = {};  ///< in place of our own crop and filter, unless there is a random crop
  /// Whether images that share one size, which is no larger than `height` and `width`, stay as they are.
  bool keeps_smaller = false;
};

/// What a model needs to know of a folder's images.
enum class Annotation : std::uint8_t {
  any,  ///< captions if the folder has some, or else labels if it has those
  captions,
  labels,
  quantities,  ///< labels, of which numbers are values even as the names of folders
  none,        ///< as `any`, but a fault in them is no error
};

struct ImageFolderOptions {
  /// A file that lists the images to read and their captions: COCO's JSON, JSON Lines, or a table.
  std::filesystem::path captions = {};
  /// A .npy file of caption embeddings, with one row for each line of the .txt file beside it. Each caption
  /// is replaced by its embedding.
  std::filesystem::path embeddings = {};
  /// The class folders, in the order of their class numbers. The default is all, sorted bytewise.
  std::vector<std::string> classes = {};
  /// Decodes every image on opening. If false, a damaged image is found only when it is first read.
  bool check_pixels = true;
  /// Leaves out the images that cannot be read, instead of refusing the folder. It implies `check_pixels`.
  bool skip_broken = false;

  // Augmentation applies only in training. It depends on the seed, the epoch and the row.

  bool random_flip = false;      ///< from left to right
  std::int64_t random_crop = 0;  ///< an image is made this many pixels larger, and cropped at random

  Annotation annotation = Annotation::any;
  /// Of a folder that holds splits, reads the one for validation or else for testing, not the one for
  /// training.
  bool for_evaluation = false;
};

/// Reads MNIST's IDX format, plain or gzip, as "image" (float32, bytes scaled to [0, 1]) and "label" (int32).
Dataset idx(const std::filesystem::path& features, const std::filesystem::path& labels = {});

/// Reads one column from each NumPy file, features first. The values are not converted.
Dataset npy(const std::vector<NamedFile>& features, const std::vector<NamedFile>& labels = {});

/// Makes one column of each array, features first. The first dimension counts the rows.
Dataset from_arrays(std::vector<NamedArray> features, std::vector<NamedArray> labels = {});

/// An epoch of `rows` rows, which `function` makes from empty ones.
Dataset from_function(std::int64_t rows, RowFunction function);

/// Pairs the rows of several data sets by their position. The columns of `labels` become labels. Image
/// folders with the same options flip and crop the images of a row alike.
Dataset zip(const std::vector<NamedDataset>& features, const std::vector<NamedDataset>& labels = {},
            const ZipOptions& options = {});

/// Pairs rows at random, anew in each epoch of training, and in order outside training. An epoch is as long
/// as the longest data set, and the others start again.
Dataset zip_unpaired(const std::vector<NamedDataset>& datasets);

/// Image files as "image" (float32 [height, width, channels] in [0, 1]). Metadata or a text file beside each
/// image gives a row for each "caption". Metadata or a folder for each class gives a "label". docs/data.md
/// has the layouts.
Dataset image_folder(const std::filesystem::path& folder, const ImageOptions& options = {},
                     const ImageFolderOptions& folder_options = {});

struct ImagePairOptions {
  std::int64_t target_channels = 3;  ///< 1 or 3; ImageOptions::channels are the inputs'
  /// Pairs files of one name, whatever their extensions, and flips and crops both alike. A first or last word
  /// that all names of a folder have, such as "_mask", does not count. Without it, as zip_unpaired().
  bool by_name = true;
};
/// The images of two folders, as "input" and "target". Captions and labels are not read.
Dataset image_pairs(const std::filesystem::path& inputs, const std::filesystem::path& targets,
                    const ImageOptions& options = {}, const ImageFolderOptions& folder_options = {},
                    const ImagePairOptions& pair_options = {});

/// Reads one image, or the images in and below a folder in name order, as the column "image" of
/// image_folder().
Dataset images(const std::filesystem::path& path, const ImageOptions& options = {});

/// The images of images(), each at its own size: one data set for each run of images that have the same size.
std::vector<Dataset> images_at_own_sizes(const std::filesystem::path& path, std::int64_t channels = 3);

/// Declares the pixel range of the dataset's image arrays, so that a model can convert them to its own.
Dataset with_pixel_range(const Dataset& dataset, PixelRange range);

}  // namespace lockstep::data

namespace lockstep {
using data::Dataset;
}  // namespace lockstep
