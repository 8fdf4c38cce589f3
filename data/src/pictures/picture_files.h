#pragma once

#include <optional>

#include "lockstep/dataset.h"
#include "pictures/picture.h"
#include "pictures/row_cache.h"

namespace lockstep::detail {

/// Pictures on disk, decoded and fitted as they are first read. Safe to read from several threads.
class PictureFiles {
 public:
  /// Where `options` leave the size open, it is that of the first file that can be read.
  PictureFiles(std::vector<std::filesystem::path> paths, const data::ImageOptions& options,
               bool random_flip = false, std::int64_t random_crop = 0);

  const std::filesystem::path& path(std::int64_t file) const { return paths_.at(file); }
  Dims dims() const { return {size_.height, size_.width, channels_}; }

  /// What is wrong with each file, or nothing. Decoding also fills the cache.
  std::vector<std::string> faults(bool decoding) const;

  struct Request {
    std::int64_t file = 0;
    std::optional<std::uint64_t> draw = {};  ///< random bits that decide the flip and the crop
  };
  /// Fills one row of `out` for each request.
  void read(const std::vector<Request>& requests, std::span<float> out) const;

 private:
  /// The cache's number for a file at the size that has `margin` more pixels.
  static std::int64_t key(std::int64_t file, std::int64_t margin) { return 2 * file + (margin > 0 ? 1 : 0); }
  std::size_t floats(std::int64_t margin) const;
  void decode(std::int64_t file, std::int64_t margin, std::span<float> out) const;
  /// Returns false, and does nothing, for a picture that is not in the cache, unless it `may_decode`.
  bool serve(const Request& request, bool may_decode, std::span<float> out) const;

  std::vector<std::filesystem::path> paths_;
  PictureSize size_;
  std::int64_t channels_;
  bool random_flip_;
  std::int64_t random_crop_;
  mutable RowCache cache_;
};

}  // namespace lockstep::detail
