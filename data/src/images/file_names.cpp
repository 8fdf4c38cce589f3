#include "images/file_names.h"

#include <algorithm>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;

std::string loose(const fs::path& name) {
  std::string key = normalized_text(name.native());
  for (char& c : key) c = ascii_lower(c);
  return key;
}

void add_unless_shared(std::map<std::string, std::string>& names, const fs::path& key,
                       const std::string& image) {
  if (const auto [entry, is_new] = names.emplace(loose(key), image); !is_new) entry->second.clear();
}

}  // namespace

std::string FileNames::find(const fs::path& within, const std::string& written) {
  std::string slashed = written;
  std::ranges::replace(slashed, '\\', '/');
  const fs::path name = fs::path(slashed).lexically_normal();
  if (name.empty() || name.is_absolute() || *name.begin() == ".." || written.find('\0') != std::string::npos)
    reject("file_name: found ", quoted_excerpt(written), ", expected a path inside the folder");
  for (const fs::path& exact : {within / fs::path(written).lexically_normal(), within / name}) {
    std::error_code ignored;
    if (std::ranges::binary_search(images_, exact.native()) || fs::exists(folder_ / exact, ignored))
      return exact;
  }
  for (std::size_t at = by_path_.empty() ? 0 : images_.size(); at < images_.size(); ++at) {
    const fs::path image = images_[at];
    add_unless_shared(by_path_, image, images_[at]);
    for (fs::path above = image; !above.empty();) {
      above = above.parent_path();
      add_unless_shared(by_name_, above / image.filename(), images_[at]);
    }
  }
  for (const auto* names : {&by_path_, &by_name_}) {
    const auto found = names->find(loose(within / name));
    if (found == names->end() || (names == &by_name_ && name.has_parent_path())) continue;
    if (found->second.empty())
      reject("several pictures could be ", quoted_excerpt(written), "; write its path within ",
             folder_ / within, " exactly");
    return found->second;
  }
  return "";
}

}  // namespace lockstep::detail::inline libdata
