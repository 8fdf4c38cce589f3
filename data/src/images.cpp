#include <sched.h>

#include <algorithm>
#include <future>

#include "lockstep/detail/file_errors.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "metadata.h"
#include "resize.h"
#include "row_cache.h"

namespace lockstep::detail {
namespace {

namespace fs = std::filesystem;
using data::ImageOptions;

void check_options(const ImageOptions& options) {
  const auto [height, width, channels, cache_megabytes] = options;
  constexpr std::int64_t kMostMegabytes = std::int64_t{1} << 30;
  if (cache_megabytes < 0 || cache_megabytes > kMostMegabytes)
    reject("found ", cache_megabytes, " for cache_megabytes, expected 0 to ", kMostMegabytes);
  if (channels != 1 && channels != 3) reject("found ", channels, " channels for pictures, expected 1 or 3");
  if (height < 0 || width < 0 ||
      std::max<std::int64_t>(height, 1) > kMostPixels / std::max<std::int64_t>(width, 1)) {
    reject("cannot make pictures ", width, " wide and ", height, " high: expected 1 to ", kMostPixels,
           " pixels");
  }
}

/// One for every 16 pictures, up to 8 and to the CPUs that this process may use.
std::size_t decoding_threads(std::size_t pictures) {
  cpu_set_t cpus;
  const int usable = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
  return std::clamp<std::size_t>(pictures / 16, 1, std::min(usable, 8));
}

/// The pictures of a folder, decoded as they are first read.
class PictureSource final : public Source {
 public:
  /// `first` is the size of the first picture.
  PictureSource(fs::path folder, std::vector<std::string> names, const ImageOptions& options,
                PictureSize first)
      : folder_(std::move(folder)),
        names_(std::move(names)),
        size_{options.height == 0 ? first.height : options.height,
              options.width == 0 ? first.width : options.width},
        channels_(options.channels),
        cache_(static_cast<std::size_t>(options.cache_megabytes) << 20) {
    check_options({size_.height, size_.width, channels_, options.cache_megabytes});
    columns_.push_back({.name = "image", .dims = {size_.height, size_.width, channels_}});
  }

  std::int64_t rows() const override { return std::ssize(names_); }
  const std::vector<Column>& columns() const override { return columns_; }
  std::string origin(int /*column*/) const override { return rows() == 1 ? file(0) : folder_; }
  std::string locate(int /*column*/, std::int64_t row) const override { return file(row); }

  void read(int column, Rows rows, Array& out) const override {
    check_read(*this, column, rows, out);
    const std::size_t width = size_.height * size_.width * channels_;
    const auto pixels = [&](std::size_t index) { return out.values<float>().subspan(index * width, width); };
    std::vector<std::size_t> missing;
    for (std::size_t index = 0; index < rows.size(); ++index) {
      if (!cache_.read(rows[index], pixels(index))) missing.push_back(index);
    }
    const std::size_t parts = decoding_threads(missing.size());
    const auto decode = [&](std::size_t part) {
      for (std::size_t at = missing.size() * part / parts; at < missing.size() * (part + 1) / parts; ++at) {
        const std::size_t index = missing[at];
        fit_picture(read_png(file(rows[index])), size_, channels_, pixels(index));
        cache_.offer(rows[index], pixels(index));
      }
    };
    std::vector<std::future<void>> others;
    for (std::size_t part = 1; part < parts; ++part)
      others.push_back(std::async(std::launch::async, decode, part));
    decode(0);
    for (std::future<void>& other : others) other.get();  // in order, so the error is the first bad file's
  }

 private:
  fs::path file(std::int64_t row) const { return folder_ / names_.at(row); }

  fs::path folder_;
  std::vector<std::string> names_;
  PictureSize size_;
  std::int64_t channels_;
  mutable RowCache cache_;
  std::vector<Column> columns_;
};

class CaptionSource final : public Source {
 public:
  CaptionSource(const fs::path& metadata, std::vector<CaptionedFile> entries)
      : metadata_(metadata), entries_(std::move(entries)) {}

  std::int64_t rows() const override { return std::ssize(entries_); }
  const std::vector<Column>& columns() const override { return columns_; }
  void read(int column, Rows rows, Array& out) const override { check_read(*this, column, rows, out); }
  std::string text(int /*column*/, std::int64_t row) const override { return entries_.at(row).text; }
  std::string origin(int /*column*/) const override { return metadata_; }
  std::string locate(int /*column*/, std::int64_t row) const override {
    return cat(metadata_, ':', entries_.at(row).line);
  }

 private:
  std::string metadata_;
  std::vector<CaptionedFile> entries_;
  std::vector<Column> columns_ = {{.name = "caption", .is_text = true}};
};

bool is_png_name(std::string name) {
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return name.ends_with(".png") && !name.starts_with('.');
}

std::vector<std::string> png_names(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error)) {
    if (std::string name = entry->path().filename(); is_png_name(name)) names.push_back(std::move(name));
  }
  if (error) throw_file_error(error.value(), folder, ": cannot read");
  if (names.empty()) reject(folder, ": found no .png files, expected at least one");
  std::ranges::sort(names);
  return names;
}

SourcePtr open_pictures(const fs::path& path, const ImageOptions& options) {
  std::error_code ignored;
  const bool is_folder = fs::is_directory(path, ignored);
  const fs::path folder = is_folder ? path : path.parent_path();
  std::vector<std::string> names = is_folder ? png_names(path) : std::vector{path.filename().string()};
  for (const std::string& name : names) probe_png(folder / name);
  const PictureSize first = probe_png(folder / names.front());
  return join_columns({{"image", std::make_shared<PictureSource>(folder, std::move(names), options, first)}});
}

SourcePtr open_captioned(const fs::path& folder, const ImageOptions& options) {
  std::error_code error;
  if (!fs::is_directory(folder, error)) {
    if (error && error != std::errc::no_such_file_or_directory)
      throw_file_error(error.value(), folder, ": cannot read");
    reject(folder, ": ", error ? cat("cannot read: ", error.message()) : "found a file",
           ", expected a folder with metadata.jsonl");
  }
  const fs::path metadata = folder / "metadata.jsonl";
  std::vector<CaptionedFile> entries = read_metadata(metadata);
  std::vector<std::string> names;
  for (const CaptionedFile& entry : entries) {
    located(cat(metadata, ':', entry.line), [&] { probe_png(folder / entry.file_name); });
    names.push_back(entry.file_name);
  }
  const PictureSize first = probe_png(folder / names.front());
  return join_columns({{"image", std::make_shared<PictureSource>(folder, std::move(names), options, first)},
                       {"caption", std::make_shared<CaptionSource>(metadata, std::move(entries))}});
}

}  // namespace
}  // namespace lockstep::detail

namespace lockstep::data {

Dataset image_folder(const std::filesystem::path& folder, const ImageOptions& options) {
  return Dataset(detail::open_captioned(folder, options));
}

Dataset images(const std::filesystem::path& path, const ImageOptions& options) {
  return Dataset(detail::open_pictures(path, options));
}

}  // namespace lockstep::data
