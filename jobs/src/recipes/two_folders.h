#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace lockstep::detail::inline libjobs {

inline constexpr const char* kPairedType = "image_to_image_gan";
inline constexpr const char* kUnpairedType = "cycle_gan";

/// The data of a GAN from one image to another.
struct TwoFolders {
  struct Sides {
    std::filesystem::path inputs, targets;
  };

  std::string type;
  Sides train;
  std::optional<Sides> eval = {};
};

/// Finds them by their usual names, in the folder or in its split `train`. Rejects a folder without them if
/// `type` is one of the two.
std::optional<TwoFolders> find_two_folders(const std::filesystem::path& folder, const std::string& type);

}  // namespace lockstep::detail::inline libjobs
