#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::detail::inline libdata {

class InputFile;

inline constexpr std::int64_t kMaxPixels = 1 << 26;

struct ImageSize {
  std::int64_t height = 0, width = 0;
  bool operator==(const ImageSize&) const = default;
};

/// A decoded image in 16-bit RGBA, which holds every supported format without loss.
struct Image {
  struct Pixel {
    std::uint16_t red, green, blue, alpha;
  };
  static constexpr double kFull = 0xFFFF;

  ImageSize size;
  std::vector<Pixel> pixels;
};

/// Whether a file has the signature of an image format, be it one that we cannot decode.
bool begins_like_image(const std::filesystem::path& path);
/// Checks that a file begins as a format does that we can decode, whatever its name.
void probe_image(const InputFile& file);
/// Decodes a file and applies its EXIF orientation. If `least_side` is not 0, a large image may be scaled
/// down, but no side goes below `least_side`.
Image read_image(const std::filesystem::path& path, std::int64_t least_side = 0);
/// As read_image(), for `bytes` that were already read from `file`.
Image decode_image(const InputFile& file, const std::string& bytes, std::int64_t least_side);

}  // namespace lockstep::detail::inline libdata
