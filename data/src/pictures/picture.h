#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::detail::inline libdata {

class InputFile;

inline constexpr std::int64_t kMostPixels = 1 << 26;

struct PictureSize {
  std::int64_t height = 0, width = 0;
  bool operator==(const PictureSize&) const = default;
};

/// A decoded picture in 16-bit RGBA, which holds every supported format without loss.
struct Picture {
  struct Pixel {
    std::uint16_t red, green, blue, alpha;
  };
  static constexpr double kFull = 0xFFFF;

  PictureSize size;
  std::vector<Pixel> pixels;
};

/// Checks that a file begins as PNG, JPEG or WebP does, whatever its name.
void probe_picture(const InputFile& file);
/// Decodes a file and applies its EXIF orientation. If `least_side` is not 0, a large picture may be scaled
/// down, but no side goes below `least_side`.
Picture read_picture(const std::filesystem::path& path, std::int64_t least_side = 0);
/// As read_picture(), for `bytes` that were already read from `file`.
Picture decode_picture(const InputFile& file, const std::string& bytes, std::int64_t least_side);

}  // namespace lockstep::detail::inline libdata
