// The files that give images their captions or labels.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::detail::inline libdata {

/// One row of an image folder.
struct FolderEntry {
  std::string file_name;   ///< within the folder
  std::string text = {};   ///< a caption or a label
  std::string place = {};  ///< where that is written, for messages
  std::string split = {};  ///< such as "train", if the metadata says
};
using FolderEntries = std::vector<FolderEntry>;

struct Metadata {
  FolderEntries entries;                               ///< with the file names as they are written
  data::Annotation kind = data::Annotation::captions;  ///< or labels
  std::string lack = {};                               ///< if there are no entries, why the file is of no use
};

/// For a name such as metadata.csv, its place in the order of preference.
std::optional<int> metadata_rank(const std::filesystem::path& file);
/// Reads COCO's JSON, JSON Lines or a table, as the extension says. Only a fault in what is `wanted` is an
/// error.
Metadata read_metadata(const std::filesystem::path& path, data::Annotation wanted);
/// Each line of a text file, as a caption of `file_name`.
FolderEntries read_caption_lines(const std::filesystem::path& path, const std::string& file_name);

}  // namespace lockstep::detail::inline libdata
