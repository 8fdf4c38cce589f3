#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "lockstep/detail/file_errors.h"

namespace lockstep::detail::inline libbase {

/// A new, private folder under TMPDIR. It is removed with this object.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) throw_file_error(errno, path_, ": cannot write");
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::filesystem::path path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "lockstep-XXXXXX";
};

}  // namespace lockstep::detail::inline libbase
