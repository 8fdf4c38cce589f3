#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace lockstep::detail::inline libpretrained {

struct Download {
  bool has_file() const { return failure.empty() && status == 200; }

  std::string failure;  ///< why no answer came, if none did
  long status = 0;
  /// By their names in lower case. Of one that a redirect repeats, the first.
  std::map<std::string, std::string> headers;
  std::string sha256;
};

/// Writes the body of a successful answer to `file`, and logs the progress of a long one under `label`. The
/// token goes to the URL's own host alone.
Download download(const std::string& url, const std::string& token, const std::filesystem::path& file,
                  const std::string& label);

}  // namespace lockstep::detail::inline libpretrained
