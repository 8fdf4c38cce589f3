// The ways in which a folder may list its images.
#pragma once

#include <cstdint>

#include "images/metadata.h"
#include "lockstep/dataset.h"
#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libdata {

struct FolderListing {
  enum class Text : std::uint8_t { none, captions, classes, numbers };

  FolderEntries entries;
  Text text = Text::none;  ///< what the entries' texts are
  std::string origin;      ///< the file or folder that the texts come from, for messages
  std::vector<std::string> classes = {};
  Notes notes = {};
};

/// Tells the layout from what is in the folder. The order is the same on every machine.
FolderListing list_folder(const std::filesystem::path& folder, const data::ImageFolderOptions& options);
/// The images in and below a folder, whatever its layout. There is at least one, and none in another format.
FolderListing list_images(const std::filesystem::path& folder);

}  // namespace lockstep::detail::inline libdata
