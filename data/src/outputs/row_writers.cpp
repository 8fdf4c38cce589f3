#include <algorithm>
#include <utility>

#include "arrays/npy_header.h"
#include "lockstep/detail/draft_file.h"
#include "lockstep/detail/outputs.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;

std::span<const std::byte> row_bytes(const Array& rows, std::int64_t row) {
  const std::size_t width = rows.bytes().size() / rows.dims().front();
  return rows.bytes().subspan(row * width, width);
}

class NpyWriter final : public RowWriter {
 public:
  NpyWriter(const fs::path& path, std::int64_t count) : file_(path), count_(count) {}

  void put(const Array& rows, std::int64_t first, std::int64_t stride) override {
    if (start_ == 0) {
      Dims dims = rows.dims();
      dims.front() = count_;
      file_.write(npy_header(npy_descr(rows.dtype()), dims));
      start_ = file_.position();
    }
    for (std::int64_t row = 0; row < rows.dims().front(); ++row) {
      const std::span<const std::byte> bytes = row_bytes(rows, row);
      file_.seek(start_ + (first + row * stride) * std::ssize(bytes));
      file_.write(bytes);
    }
  }
  void finish() override { file_.commit(); }

 private:
  DraftFile file_;
  std::int64_t count_, start_ = 0;
};

Array image_at(const Array& images, std::int64_t row) {
  Array image(images.dtype(), {images.dims().begin() + 1, images.dims().end()});
  std::ranges::copy(row_bytes(images, row), image.bytes().begin());
  return image;
}

class PngWriter final : public RowWriter {
 public:
  explicit PngWriter(const fs::path& path) : file_(path) {}
  void put(const Array& rows, std::int64_t /*first*/, std::int64_t /*stride*/) override {
    file_.write(encode_png(image_at(rows, 0)));
  }
  void finish() override { file_.commit(); }

 private:
  DraftFile file_;
};

class PngFolderWriter final : public RowWriter {
 public:
  PngFolderWriter(fs::path folder, std::int64_t count, std::function<std::string(std::int64_t)> name_of)
      : folder_(std::move(folder)),
        name_of_(std::move(name_of)),
        digits_(std::max<std::size_t>(cat(count - 1).size(), 5)) {
    // Images from before would be overwritten, or be taken for new ones.
    std::error_code ignored;
    existed_ = fs::exists(folder_, ignored);
    if (existed_ && !(fs::is_directory(folder_, ignored) && fs::is_empty(folder_, ignored)))
      reject(folder_, ": expected a new or empty folder for the pictures");
  }
  PngFolderWriter(const PngFolderWriter&) = delete;
  PngFolderWriter& operator=(const PngFolderWriter&) = delete;

  /// Removes only its own files, and the folders that this leaves empty.
  ~PngFolderWriter() override {
    std::error_code ignored;
    for (std::int64_t index = 0; index < std::ssize(written_); ++index) {
      if (!written_[index]) continue;
      for (fs::path name = name_of(index); !name.empty() && fs::remove(folder_ / name, ignored);)
        name = name.parent_path();
    }
    if (!written_.empty() && !existed_) fs::remove(folder_, ignored);
  }

  void put(const Array& rows, std::int64_t first, std::int64_t stride) override {
    for (std::int64_t row = 0, index = first; row < rows.dims().front(); ++row, index += stride) {
      write_png(folder_ / name_of(index), image_at(rows, row));
      written_.resize(std::max(std::ssize(written_), index + 1));
      written_[index] = true;
    }
  }
  void finish() override { written_.clear(); }

 private:
  std::string name_of(std::int64_t index) const {
    return name_of_ ? name_of_(index) : cat(std::string(digits_ - cat(index).size(), '0'), index, ".png");
  }

  fs::path folder_;
  std::function<std::string(std::int64_t)> name_of_;
  std::size_t digits_;
  bool existed_ = false;
  std::vector<bool> written_;  ///< until it is finished
};

class GridWriter final : public RowWriter {
 public:
  GridWriter(const fs::path& path, std::vector<std::string> labels, std::int64_t images_per_label)
      : file_(path), labels_(std::move(labels)), images_per_label_(images_per_label) {}

  void put(const Array& rows, std::int64_t first, std::int64_t stride) override {
    if (!images_) {
      Dims dims = rows.dims();
      dims.front() = std::ssize(labels_) * images_per_label_;
      check_grid_size(dims);
      images_.emplace(rows.dtype(), dims);
    }
    for (std::int64_t row = 0; row < rows.dims().front(); ++row) {
      const std::span<const std::byte> bytes = row_bytes(rows, row);
      std::ranges::copy(bytes, &images_->bytes()[(first + row * stride) * bytes.size()]);
    }
  }
  void finish() override {
    file_.write(encode_png(labelled_grid(*images_, labels_, images_per_label_)));
    file_.commit();
  }

 private:
  DraftFile file_;
  std::vector<std::string> labels_;
  std::int64_t images_per_label_;
  std::optional<Array> images_;
};

}  // namespace

bool is_folder_output(const fs::path& path) {
  std::error_code ignored;
  return !path.empty() && (!path.has_extension() || fs::is_directory(path, ignored));
}

std::unique_ptr<RowWriter> npy_writer(const fs::path& path, std::int64_t count) {
  return std::make_unique<NpyWriter>(path, count);
}

std::unique_ptr<RowWriter> png_folder_writer(const fs::path& folder, std::int64_t count,
                                             std::function<std::string(std::int64_t)> name_of) {
  return std::make_unique<PngFolderWriter>(folder, count, std::move(name_of));
}

std::unique_ptr<RowWriter> png_writer(const fs::path& path) { return std::make_unique<PngWriter>(path); }

std::unique_ptr<RowWriter> grid_writer(const fs::path& path, std::vector<std::string> labels,
                                       std::int64_t images_per_label) {
  return std::make_unique<GridWriter>(path, std::move(labels), images_per_label);
}

}  // namespace lockstep::detail::inline libdata
