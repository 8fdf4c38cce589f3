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

namespace lockstep::data {

/// The values that stand for black and for white.
struct PixelRange {
  double black = 0, white = 1;
  bool operator==(const PixelRange&) const = default;
};

struct Column {
  std::string name;
  DType dtype = DType::float32;
  Dims dims;  ///< of one row
  bool is_label = false;
  bool is_text = false;    ///< read by Source::text; dtype and dims do not apply
  bool has_names = false;  ///< it holds numbers, but Source::text says what each row's stand for
  bool is_file = false;    ///< each row is a file of its own, which Source::locate names

  std::optional<PixelRange> pixels = {};  ///< set if the rows are known to be pictures
  std::int64_t random_crop = 0;           ///< of pictures, as in ImageFolderOptions
  std::vector<std::string> classes = {};  ///< if it holds class numbers, the name of each
  /// How its table was read, if it is a column of a CSV file. `decimal` is set if the file has commas.
  std::shared_ptr<const CsvOptions> csv = {};
};

/// A table whose rows can be read in any order, from several threads at once.
class Source {
 public:
  virtual ~Source() = default;

  virtual std::int64_t rows() const = 0;
  virtual const std::vector<Column>& columns() const = 0;

  /// Fills `out`, which has the column's dtype and the shape [rows.size(), dims...].
  virtual void read(int column, std::span<const std::int64_t> rows, Array& out) const = 0;
  /// One value of a text column.
  virtual std::string text(int column, std::int64_t row) const;

  /// Where a column comes from, for messages: "labels.npy". The default is the column's name.
  virtual std::string origin(int column) const;
  /// Where a value comes from, for messages: "labels.npy: row 17".
  virtual std::string locate(int column, std::int64_t row) const;

  /// For a source that is slow to read at random: the first row of each of its blocks, rising from 0.
  /// Shuffling then mixes the rows of kBlocksPerBuffer random blocks at a time. The default is none.
  virtual std::span<const std::int64_t> blocks() const { return {}; }
  static constexpr std::int64_t kBlocksPerBuffer = 128;
};

/// A source, and the order and batches in which to read it. Copies share the source.
class Dataset {
 public:
  explicit Dataset(std::shared_ptr<const Source> source);

  /// The same rows in a new order every epoch, which depends on the job's seed alone.
  [[nodiscard]] Dataset shuffle() const;
  /// `size` is the global batch, which the ranks share. An epoch's last batch may be short.
  [[nodiscard]] Dataset batch(std::int64_t size) const;

  const std::shared_ptr<const Source>& source() const { return source_; }
  bool shuffled() const { return shuffled_; }
  /// 0 until batch() sets it.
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

/// Pictures of another size are cropped about their centre to this aspect ratio, then resized.
struct ImageOptions {
  std::int64_t height = 0;    ///< 0: that of the first picture
  std::int64_t width = 0;     ///< 0: that of the first picture
  std::int64_t channels = 3;  ///< 1 or 3
  /// The most that each process keeps of decoded pictures, in units of 2^20 bytes.
  std::int64_t cache_megabytes = 512;
};

struct ImageFolderOptions {
  /// COCO's captions JSON, which then lists the folder's pictures.
  std::filesystem::path captions = {};
  /// A .npy file with a row for each line of the .txt file beside it. A caption is replaced by its line's
  /// row.
  std::filesystem::path embeddings = {};
  /// The folders that are classes, in the order of their numbers. The default is all, in bytewise order.
  std::vector<std::string> classes = {};
  /// Whether opening decodes every picture. If not, damage inside one shows only when it is first read.
  bool check_pixels = true;
  /// Leaves out the pictures that cannot be read, instead of refusing the folder. It implies `check_pixels`.
  bool skip_broken = false;

  // In training alone, by draws that depend on the seed, the epoch and the row.

  bool random_flip = false;      ///< from left to right
  std::int64_t random_crop = 0;  ///< a picture is made this many pixels larger, and cropped at random
};

/// MNIST's format, plain or gzip: "image" (float32; bytes are scaled to [0, 1]) and "label" (int32).
Dataset idx(const std::filesystem::path& features, const std::filesystem::path& labels = {});

/// One column per NumPy file, features first, with the values as stored.
Dataset npy(const std::vector<NamedFile>& features, const std::vector<NamedFile>& labels = {});

/// One column per array, features first. The first dimension counts the rows.
Dataset from_arrays(std::vector<NamedArray> features, std::vector<NamedArray> labels = {});

/// PNG, JPEG and WebP files as "image" (float32 [height, width, channels] in [0, 1]). With a metadata.jsonl,
/// a metadata.csv or a .txt file beside each picture, there is a row for each "caption". With a folder for
/// each class, there is a "label" (int32).
Dataset image_folder(const std::filesystem::path& folder, const ImageOptions& options = {},
                     const ImageFolderOptions& folder_options = {});

/// One picture, or those of a folder in the order of their names: "image", as in image_folder().
Dataset images(const std::filesystem::path& path, const ImageOptions& options = {});

/// Says that the dataset's arrays of pictures are in this range. A model then converts them to its own.
Dataset with_pixel_range(const Dataset& dataset, PixelRange range);

}  // namespace lockstep::data

namespace lockstep {
using data::Dataset;
}  // namespace lockstep
