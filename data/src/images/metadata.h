// The files that give images their captions. Each reader gives at least one entry.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::detail::inline libdata {

/// One row of an image folder.
struct FolderEntry {
  std::string file_name;   ///< within the folder
  std::string text = {};   ///< a caption, or the name of a class
  std::string place = {};  ///< where that is written, for messages
};
using FolderEntries = std::vector<FolderEntry>;

FolderEntries read_metadata_jsonl(const std::filesystem::path& path);
FolderEntries read_metadata_csv(const std::filesystem::path& path);
/// In the order of the file's annotations.
FolderEntries read_coco_captions(const std::filesystem::path& path);
/// Each line of a text file, as a caption of `file_name`.
FolderEntries read_caption_lines(const std::filesystem::path& path, const std::string& file_name);

}  // namespace lockstep::detail::inline libdata
