#include "images/image_files.h"

#include <algorithm>
#include <functional>
#include <future>

#include "images/resize.h"
#include "lockstep/detail/cpus.h"
#include "lockstep/detail/permutation.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

/// A JPEG file is decoded at no less than this many times the wanted size, so that our own filter decides.
constexpr std::int64_t kOversampling = 2;

data::ImageOptions checked(const data::ImageOptions& options) {
  const auto [height, width, channels, cache_megabytes, fit, keeps_smaller] = options;
  constexpr std::int64_t kMaxMegabytes = std::int64_t{1} << 30;
  if (cache_megabytes < 0 || cache_megabytes > kMaxMegabytes)
    reject("found ", cache_megabytes, " for cache_megabytes, expected 0 to ", kMaxMegabytes);
  if (fit && (fit->shorter_side < 0 || fit->shorter_side > kMaxPixels))
    reject("cannot resize pictures to a shorter side of ", fit->shorter_side);
  if (channels != 1 && channels != 3) reject("found ", channels, " channels for pictures, expected 1 or 3");
  if (height < 0 || width < 0 ||
      std::max<std::int64_t>(height, 1) > kMaxPixels / std::max<std::int64_t>(width, 1)) {
    reject("cannot make pictures ", width, " wide and ", height, " high: expected 1 to ", kMaxPixels,
           " pixels");
  }
  return options;
}

ImageSize size_of_first(const std::vector<std::filesystem::path>& paths) {
  for (const std::filesystem::path& path : paths) {
    try {
      return read_image(path).size;
    } catch (const InputError&) {
      continue;  // faults() or read() reports it
    }
  }
  return {1, 1};
}

/// The size of a sample of the images, if they all have the same and it is within `largest`.
std::optional<ImageSize> shared_size(const std::vector<std::filesystem::path>& paths, ImageSize largest) {
  constexpr std::size_t kSampled = 64;
  std::optional<ImageSize> shared;
  for (std::size_t at = 0; at < paths.size(); at += paths.size() / kSampled + 1) {
    try {
      const ImageSize size = read_image(paths[at]).size;
      if (size.height > largest.height || size.width > largest.width || size != shared.value_or(size))
        return std::nullopt;
      shared = size;
    } catch (const InputError&) {
      continue;  // faults() or read() reports it
    }
  }
  return shared;
}

/// Runs `work` on one thread per 16 images, up to 8 and to the usable CPUs. Rethrows the earliest error.
void for_each_image(std::size_t count, const std::function<void(std::size_t)>& work) {
  static const std::size_t most_parts = std::min<std::size_t>(bound_cpus().size(), 8);
  const std::size_t parts = std::clamp<std::size_t>(count / 16, 1, most_parts);
  const auto do_part = [&](std::size_t part) {
    for (std::size_t at = count * part / parts; at < count * (part + 1) / parts; ++at) work(at);
  };
  std::vector<std::future<void>> others;
  for (std::size_t part = 1; part < parts; ++part)
    others.push_back(std::async(std::launch::async, [&, part] {
      unpin_thread();
      do_part(part);
    }));
  do_part(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace

ImageFiles::ImageFiles(std::vector<std::filesystem::path> paths, const data::ImageOptions& options,
                       bool random_flip, std::int64_t random_crop)
    : paths_(std::move(paths)),
      size_{options.height, options.width},
      channels_(options.channels),
      random_flip_(random_flip),
      random_crop_(random_crop),
      fit_(random_crop == 0 ? options.fit : std::nullopt),
      cache_(static_cast<std::size_t>(checked(options).cache_megabytes) << 20),
      fingerprints_(paths_.size()) {
  if (const auto own = options.keeps_smaller ? shared_size(paths_, size_) : std::nullopt) {
    size_ = *own;
    fit_.reset();
  }
  if (size_.height == 0 || size_.width == 0) {
    const ImageSize first = size_of_first(paths_);
    size_ = {size_.height == 0 ? first.height : size_.height, size_.width == 0 ? first.width : size_.width};
    checked({size_.height, size_.width});
  }
  if (const std::int64_t side = std::max(size_.height, size_.width); random_crop < 0 || random_crop > side)
    reject("found ", random_crop, " for random_crop, expected 0 to ", side, " pixels");
}

std::size_t ImageFiles::floats(std::int64_t margin) const {
  return (size_.height + margin) * (size_.width + margin) * channels_;
}

void ImageFiles::check_fingerprint(std::int64_t file, const FileStamp& stamp,
                                   std::optional<std::size_t> checksum) const {
  const std::scoped_lock lock(mutex_);
  FileFingerprint& first = fingerprints_[file];
  const bool same = first.checksum && checksum ? first.checksum == checksum
                                               : stamp.same_size_and_mtime(first.stamp.value_or(stamp));
  if (!same) reject_changed_file(path(file));
  first = {stamp, checksum ? checksum : first.checksum};
}

void ImageFiles::decode(std::int64_t file, std::int64_t margin, const std::optional<data::ImageFit>& fit,
                        std::span<float> out) const {
  const InputFile input(path(file));
  probe_image(input);
  const std::string bytes = input.read(0, input.size());
  check_fingerprint(file, input.stamp(), std::hash<std::string>()(bytes));
  const ImageSize size = {size_.height + margin, size_.width + margin};
  if (fit) {
    fit_like_pillow(decode_image(input, bytes, 0), size, channels_, *fit, out);
  } else {
    fit_image(decode_image(input, bytes, kOversampling * std::max(size.height, size.width)), size, channels_,
              out);
  }
  if (fit == fit_) cache_.offer(key(file, margin), out);
}

std::vector<std::string> ImageFiles::faults(bool decoding) const {
  std::vector<std::string> found(paths_.size());
  for_each_image(paths_.size(), [&](std::size_t file) {
    try {
      if (!decoding) {
        const InputFile input(paths_[file]);
        probe_image(input);
        return check_fingerprint(file, input.stamp(), std::nullopt);
      }
      std::vector<float> pixels(floats(random_crop_));
      decode(file, random_crop_, fit_, pixels);
    } catch (const InputError& error) {
      found[file] = error.what();
    }
  });
  return found;
}

bool ImageFiles::read_request(const Request& request, bool may_decode, std::span<float> out) const {
  const std::int64_t margin = request.draw ? random_crop_ : request.margin;
  const bool flips = request.draw && random_flip_ && random_below(2, *request.draw, 0) == 1;
  std::vector<float> scratch(margin > 0 || flips ? floats(margin) : 0);
  const std::span<float> whole = scratch.empty() ? out : scratch;
  if (request.fit != fit_ || !cache_.read(key(request.file, margin), whole)) {
    if (!may_decode) return false;
    decode(request.file, margin, request.fit, whole);
  }
  if (scratch.empty()) return true;

  const std::int64_t top = request.draw ? random_below(margin + 1, *request.draw, 1) : margin / 2;
  const std::int64_t left = request.draw ? random_below(margin + 1, *request.draw, 2) : margin / 2;
  float* to = out.data();
  for (std::int64_t y = 0; y < size_.height; ++y) {
    for (std::int64_t x = 0; x < size_.width; ++x) {
      const std::int64_t column = left + (flips ? size_.width - 1 - x : x);
      to = std::copy_n(&whole[((top + y) * (size_.width + margin) + column) * channels_], channels_, to);
    }
  }
  return true;
}

void ImageFiles::read(const std::vector<Request>& requests, std::span<float> out) const {
  const auto row = [&](std::size_t index) { return out.subspan(index * floats(0), floats(0)); };
  std::vector<std::size_t> missing;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    if (!read_request(requests[index], false, row(index))) missing.push_back(index);
  }
  for_each_image(missing.size(),
                 [&](std::size_t at) { read_request(requests[missing[at]], true, row(missing[at])); });
}

}  // namespace lockstep::detail::inline libdata
