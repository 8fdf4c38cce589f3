#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace lockstep::detail::inline libdata {

/// Finds the image that metadata names, though it may have been written on another system.
class FileNames {
 public:
  /// `images` are paths within `folder`, in bytewise order, and must outlive this object.
  FileNames(std::filesystem::path folder, const std::vector<std::string>& images)
      : folder_(std::move(folder)), images_(images) {}

  /// The path within the folder of the file that is `written` in the metadata of the subfolder `within`: the
  /// one with those bytes, or else the only one that differs in slashes, case or Unicode form, or that has
  /// this bare name further down. Empty if there is none. Rejects an ambiguous name, and a path that leaves
  /// the folder.
  std::string find(const std::filesystem::path& within, const std::string& written);

 private:
  std::filesystem::path folder_;
  const std::vector<std::string>& images_;
  /// By loose path, and by loose name after the path of each folder above. Empty where several share a key.
  std::map<std::string, std::string> by_path_, by_name_;
};

}  // namespace lockstep::detail::inline libdata
