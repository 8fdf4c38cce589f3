#pragma once

#include <mutex>
#include <optional>

#include "images/image.h"
#include "images/row_cache.h"
#include "lockstep/dataset.h"
#include "lockstep/detail/input_file.h"

namespace lockstep::detail::inline libdata {

/// Images on disk, decoded and fitted as they are first read. Safe to read from several threads.
/// A file that has changed since it was first seen is rejected when it is next decoded.
class ImageFiles {
 public:
  /// Where `options` leave the size open, it is that of the first file that can be read.
  ImageFiles(std::vector<std::filesystem::path> paths, const data::ImageOptions& options,
             bool random_flip = false, std::int64_t random_crop = 0);

  const std::filesystem::path& path(std::int64_t file) const { return paths_.at(file); }
  Dims dims() const { return {size_.height, size_.width, channels_}; }
  const std::optional<data::ImageFit>& fit() const { return fit_; }

  /// An error message for each file, empty for a valid one. `decoding` checks the pixels and fills the cache.
  std::vector<std::string> faults(bool decoding) const;

  struct Request {
    std::int64_t file = 0;
    std::optional<std::uint64_t> draw = {};  ///< random bits that decide the flip and the crop
    std::int64_t margin = 0;  ///< without a draw: enlarge by this many pixels, then centre-crop
    std::optional<data::ImageFit> fit = {};
  };
  /// Fills one row of `out` for each request.
  void read(const std::vector<Request>& requests, std::span<float> out) const;

 private:
  struct FileFingerprint {
    std::optional<FileStamp> stamp;
    std::optional<std::size_t> checksum;  ///< once the file has been read whole; it then overrules the stamp
  };

  /// Records a file's stamp and checksum, and rejects a file that has changed since they were recorded.
  void check_fingerprint(std::int64_t file, const FileStamp& stamp,
                         std::optional<std::size_t> checksum) const;
  /// The cache's number for a file at the size that has `margin` more pixels.
  std::int64_t key(std::int64_t file, std::int64_t margin) const {
    return margin * std::ssize(paths_) + file;
  }
  std::size_t floats(std::int64_t margin) const;
  /// Only the folder's own fit is cached.
  void decode(std::int64_t file, std::int64_t margin, const std::optional<data::ImageFit>& fit,
              std::span<float> out) const;
  /// Returns false, and does nothing, for an image that is not in the cache, unless it `may_decode`.
  bool read_request(const Request& request, bool may_decode, std::span<float> out) const;

  std::vector<std::filesystem::path> paths_;
  ImageSize size_;
  std::int64_t channels_;
  bool random_flip_;
  std::int64_t random_crop_;
  std::optional<data::ImageFit> fit_;
  mutable RowCache cache_;
  mutable std::mutex mutex_;
  mutable std::vector<FileFingerprint> fingerprints_;
};

}  // namespace lockstep::detail::inline libdata
