#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace lockstep::detail {

inline constexpr std::int64_t kMostPixels = 1 << 26;

struct PictureSize {
  std::int64_t height = 0, width = 0;
  bool operator==(const PictureSize&) const = default;
};

/// Every mode of PNG fits this one without loss.
struct Picture {
  struct Pixel {
    std::uint16_t red, green, blue, alpha;
  };
  static constexpr double kFull = 0xFFFF;

  PictureSize size;
  std::vector<Pixel> pixels;
};

/// Checks a PNG file's header and that its end is there, which is much cheaper than decoding it.
PictureSize probe_png(const std::filesystem::path& path);
Picture read_png(const std::filesystem::path& path);

}  // namespace lockstep::detail
