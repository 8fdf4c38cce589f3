#include "csv/paths.h"

#include <glob.h>

#include <algorithm>
#include <string>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtables {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kWildcards = "*?[";

bool path_exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

/// A folder that exists, such as "data [old]", stands for itself.
std::string with_folders_escaped(const fs::path& pattern) {
  fs::path literal, escaped;
  for (const fs::path& part : pattern) {
    const bool exists = path_exists(literal /= part);
    std::string text;
    for (const char c : part.native()) {
      if (c == '\\' || (exists && kWildcards.find(c) != std::string_view::npos)) text += '\\';
      text += c;
    }
    escaped /= text;
  }
  return escaped;
}

}  // namespace

std::vector<fs::path> matching_files(const fs::path& pattern) {
  if (path_exists(pattern) || pattern.native().find_first_of(kWildcards) == std::string::npos)
    return {pattern};
  glob_t found{};
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only GLOB_TILDE makes it so
  const int status = glob(with_folders_escaped(pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> names(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (status != 0) reject(pattern, ": no file has this name or matches it");
  std::ranges::sort(names);
  return {names.begin(), names.end()};
}

}  // namespace lockstep::detail::inline libtables
