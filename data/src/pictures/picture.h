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

/// Every mode of every format fits this one without loss.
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
/// The picture, upright. A large one may come scaled down, but with no side below `least_side`, unless that
/// is 0.
Picture read_picture(const std::filesystem::path& path, std::int64_t least_side = 0);
/// The same, from the `bytes` that were read from a file.
Picture decode_picture(const InputFile& file, const std::string& bytes, std::int64_t least_side);

}  // namespace lockstep::detail::inline libdata
