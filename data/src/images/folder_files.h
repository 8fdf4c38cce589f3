// The files of an image folder.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "lockstep/detail/log.h"

namespace lockstep::detail::inline libdata {

/// All names are paths within `folder`, in bytewise order.
struct FolderFiles {
  /// Passes over what is hidden, thumbnails, recycle bins and model directories, unless `classes` names them.
  explicit FolderFiles(std::filesystem::path root, const std::vector<std::string>& classes = {});

  /// Keeps only the files below one of the folders.
  void restrict_to(const std::string& subfolder);
  /// Says which of the other files are images that would not be read. Empty if none is.
  std::string unread_images() const;
  /// Rejects a folder without images.
  void require_images() const;

  std::filesystem::path folder;
  std::vector<std::string> images;
  std::set<std::string> others;
  Notes notes;

 private:
  void add_files(const std::filesystem::path& within, const std::vector<std::string>& classes);
};

}  // namespace lockstep::detail::inline libdata
