#include <algorithm>
#include <cmath>
#include <map>

#include "images/embeddings.h"
#include "images/image_files.h"
#include "images/layouts.h"
#include "images/pairing.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/detail/written_numbers.h"
#include "read_settings.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;
using Text = FolderListing::Text;

constexpr std::size_t kListedFaults = 20;

/// Several rows may show one file, each with another caption.
class ImageSource final : public Source {
 public:
  ImageSource(std::string origin, std::unique_ptr<const ImageFiles> files,
              std::vector<std::int64_t> file_of_row, const data::ImageFolderOptions& options)
      : origin_(std::move(origin)),
        files_(std::move(files)),
        file_of_row_(std::move(file_of_row)),
        columns_{{.name = "image",
                  .dims = files_->dims(),
                  .is_file = true,
                  .pixels = data::PixelRange(),
                  .random_crop = options.random_crop,
                  .random_flip = options.random_flip,
                  .fit = files_->fit()}} {}

  std::int64_t rows() const override { return std::ssize(file_of_row_); }
  const std::vector<Column>& columns() const override { return columns_; }
  std::string origin(int column) const override { return rows() == 1 ? locate(column, 0) : origin_; }
  std::string locate(int /*column*/, std::int64_t row) const override {
    return files_->path(file_of_row_.at(row));
  }

  std::string text(int column, std::int64_t row) const override {
    return locate(column, row).substr((fs::path(origin_) / "").native().size());
  }

  void read(int column, Rows rows, Array& out) const override {
    check_read(*this, column, rows, out);
    std::optional<std::uint64_t> key;
    if (read_draws.training)
      key = draw_key("variations", read_draws.seed, read_draws.epoch) ^ read_draws.variant;
    std::vector<ImageFiles::Request> requests;
    for (const std::int64_t row : rows)
      requests.push_back({file_of_row_[row], key ? std::optional(threefry(*key, row)) : std::nullopt,
                          centre_crop_margin, image_fit != nullptr ? *image_fit : files_->fit()});
    files_->read(requests, out.values<float>());
  }

 private:
  std::string origin_;
  std::unique_ptr<const ImageFiles> files_;
  std::vector<std::int64_t> file_of_row_;
  std::vector<Column> columns_;
};

/// The captions, or the classes by number and by name.
class EntrySource final : public Source {
 public:
  explicit EntrySource(FolderListing listing)
      : listing_(std::move(listing)),
        columns_{listing_.text == Text::captions
                     ? Column{.is_text = true}
                     : Column{.dtype = DType::int32, .has_names = true, .classes = listing_.classes}} {
    for (const std::string& name : listing_.classes) numbers_.emplace(name, std::ssize(numbers_));
  }

  std::int64_t rows() const override { return std::ssize(listing_.entries); }
  const std::vector<Column>& columns() const override { return columns_; }
  std::string text(int /*column*/, std::int64_t row) const override { return listing_.entries.at(row).text; }
  std::string origin(int /*column*/) const override { return listing_.origin; }

  std::string locate(int /*column*/, std::int64_t row) const override {
    const FolderEntry& entry = listing_.entries.at(row);
    return entry.place.empty() ? (fs::path(listing_.origin) / entry.file_name).native() : entry.place;
  }

  void read(int column, Rows rows, Array& out) const override {
    check_read(*this, column, rows, out);
    std::ranges::transform(rows, out.values<std::int32_t>().begin(),
                           [&](std::int64_t row) { return numbers_.at(listing_.entries[row].text); });
  }

 private:
  FolderListing listing_;
  std::vector<Column> columns_;
  std::map<std::string, std::int32_t> numbers_;
};

/// As int32 if all are whole.
SourcePtr numeric_labels(const FolderListing& listing) {
  Array labels(DType::float64, {std::ssize(listing.entries)});
  std::ranges::transform(listing.entries, labels.values<double>().begin(),
                         [](const FolderEntry& entry) { return plain_number(entry.text); });
  const bool are_whole = std::ranges::all_of(labels.values<double>(), [](double label) {
    return label == std::trunc(label) && std::abs(label) < 0x1p31;
  });
  return std::make_shared<ArraySource>(listing.origin,
                                       labels.cast(are_whole ? DType::int32 : DType::float32));
}

/// Checks the files of the listing, and takes the entries of any that are skipped out of it.
SourcePtr open_listed(const fs::path& folder, FolderListing& listing, const data::ImageOptions& images,
                      const data::ImageFolderOptions& options) {
  std::map<std::string, std::int64_t> numbers;
  std::vector<fs::path> paths;
  for (const FolderEntry& entry : listing.entries) {
    if (numbers.emplace(entry.file_name, std::ssize(paths)).second) paths.push_back(folder / entry.file_name);
  }
  auto files =
      std::make_unique<ImageFiles>(std::move(paths), images, options.random_flip, options.random_crop);
  const std::vector<std::string> faults = files->faults(options.check_pixels || options.skip_broken);

  FolderEntries readable;
  std::vector<std::int64_t> file_of_row;
  std::vector<std::string> broken;
  std::vector<bool> reported(faults.size());
  for (FolderEntry& entry : listing.entries) {
    const std::int64_t file = numbers[entry.file_name];
    if (faults[file].empty()) {
      file_of_row.push_back(file);
      readable.push_back(std::move(entry));
    } else if (!reported[file]) {
      reported[file] = true;
      broken.push_back(cat(entry.place, entry.place.empty() ? "" : ": ", faults[file]));
    }
  }
  if (readable.empty() || (!broken.empty() && !options.skip_broken)) {
    reject(abridged(broken, kListedFaults, "\n  "),
           readable.empty() || !options.check_pixels
               ? ""
               : "\n  skip_broken: true would leave out what cannot be read");
  }
  if (!broken.empty()) {
    listing.notes.emplace_back(
        cat("leaving out ", broken.size(), " of ", counted(std::ssize(faults), "picture"), ":\n  ",
            abridged(broken, kListedFaults, "\n  ")),
        LogLevel::warning);
  }
  listing.entries = std::move(readable);
  return std::make_shared<ImageSource>(folder, std::move(files), std::move(file_of_row), options);
}

SourcePtr open_folder(const fs::path& folder, const data::ImageOptions& images,
                      const data::ImageFolderOptions& options) {
  FolderListing listing = list_folder(folder, options);
  const Text text = listing.text;
  if (text != Text::captions && !options.embeddings.empty())
    reject(folder, ": found no captions for the embeddings of ", options.embeddings);
  if (text != Text::classes && !options.classes.empty())
    reject(folder, ": expected a folder for each of the classes ", join(options.classes));
  std::vector<Part> parts = {{"image", open_listed(folder, listing, images, options)}};
  Notes notes = listing.notes;
  if (const Dims& dims = parts.front().source->columns().front().dims;
      images.keeps_smaller && (dims[0] != images.height || dims[1] != images.width)) {
    notes.emplace_back(cat(folder, ": the pictures go in at their own size of ", dims[0], " by ", dims[1],
                           "; the network was trained at `height: ", images.height,
                           "` and `width: ", images.width, "`, which costs more time and may score better"));
  }
  if (text == Text::numbers) parts.push_back({"label", numeric_labels(listing), true});
  const SourcePtr entries = std::make_shared<EntrySource>(std::move(listing));
  if (text == Text::classes) parts.push_back({"label", entries, true});
  if (text == Text::captions)
    parts.push_back(
        {"caption", options.embeddings.empty() ? entries : caption_embeddings(entries, options.embeddings)});
  return std::make_shared<NotedSource>(join_columns(std::move(parts)), std::move(notes));
}

SourcePtr open_images(const fs::path& path, const data::ImageOptions& options) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  FolderListing listing = is_folder ? list_images(path) : FolderListing{.entries = {{path.filename()}}};
  const fs::path folder = is_folder ? path : path.parent_path();
  // The first image gives the size, so a fault in it cannot wait.
  if (options.height == 0 || options.width == 0) read_image(folder / listing.entries.front().file_name);
  return std::make_shared<NotedSource>(open_listed(folder, listing, options, {.check_pixels = false}),
                                       listing.notes);
}

Dataset open_pairs(const fs::path& input_folder, const fs::path& target_folder, data::ImageOptions images,
                   const data::ImageFolderOptions& options, const data::ImagePairOptions& pairs) {
  if (!options.captions.empty() || !options.embeddings.empty() || !options.classes.empty())
    reject("pairs of pictures have no captions, embeddings or classes");
  if (options.skip_broken && pairs.by_name)
    reject("skip_broken would leave a picture without its pair; remove both files instead");
  FolderListing inputs = list_plain(input_folder, options.for_evaluation);
  FolderListing targets = list_plain(target_folder, options.for_evaluation);
  if (pairs.by_name) pair_by_name(inputs, targets);
  const auto open = [&](const fs::path& folder, FolderListing& listing) {
    const SourcePtr source = open_listed(folder, listing, images, options);
    return Dataset(std::make_shared<NotedSource>(source, listing.notes));
  };
  const Dataset first = open(input_folder, inputs);
  const Dims& size = first.source()->columns().front().dims;
  images = {size[0], size[1], pairs.target_channels, images.cache_megabytes, images.fit};
  const std::vector<data::NamedDataset> both = {{"input", first}, {"target", open(target_folder, targets)}};
  if (!pairs.by_name) return data::zip_unpaired(both);
  require_same_shapes(inputs, targets);
  return data::zip(both, {}, {.aligned = false});  // which would compare the names letter for letter
}

std::vector<Dataset> open_at_own_sizes(const fs::path& path, std::int64_t channels) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return {Dataset(open_images(path, {0, 0, channels, 0}))};
  const FolderListing all = list_images(path);
  std::vector<std::pair<ImageSize, FolderListing>> runs;
  for (const FolderEntry& entry : all.entries) {
    const ImageSize size = read_image(path / entry.file_name).size;
    if (runs.empty() || runs.back().first != size) runs.emplace_back(size, FolderListing());
    runs.back().second.entries.push_back(entry);
  }
  std::vector<Dataset> parts;
  parts.reserve(runs.size());
  for (auto& [size, listing] : runs) {
    const SourcePtr images =
        open_listed(path, listing, {size.height, size.width, channels, 0}, {.check_pixels = false});
    parts.emplace_back(std::make_shared<NotedSource>(images, parts.empty() ? all.notes : Notes()));
  }
  return parts;
}

}  // namespace
}  // namespace lockstep::detail::inline libdata

namespace lockstep::data {

Dataset image_folder(const std::filesystem::path& folder, const ImageOptions& options,
                     const ImageFolderOptions& folder_options) {
  return Dataset(detail::open_folder(folder, options, folder_options));
}

Dataset image_pairs(const std::filesystem::path& inputs, const std::filesystem::path& targets,
                    const ImageOptions& options, const ImageFolderOptions& folder_options,
                    const ImagePairOptions& pair_options) {
  return detail::open_pairs(inputs, targets, options, folder_options, pair_options);
}

Dataset images(const std::filesystem::path& path, const ImageOptions& options) {
  return Dataset(detail::open_images(path, options));
}

std::vector<Dataset> images_at_own_sizes(const std::filesystem::path& path, std::int64_t channels) {
  return detail::open_at_own_sizes(path, channels);
}

}  // namespace lockstep::data
