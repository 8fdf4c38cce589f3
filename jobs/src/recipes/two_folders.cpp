#include "recipes/two_folders.h"

#include <algorithm>
#include <array>
#include <map>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libjobs {
namespace {

namespace fs = std::filesystem;
/// By their paths within the data's folder, in lower case.
using Folders = std::map<std::string, fs::path>;

void add_folders(const fs::path& folder, const std::string& prefix, Folders& found) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::string name = entry.path().filename();
    std::ranges::transform(name, name.begin(), ascii_lower);
    if (entry.is_directory() && !name.starts_with('.')) found.emplace(prefix + name, entry.path());
  }
}

struct Naming {
  const char* joint;  ///< between the split and the side
  const char *inputs, *targets, *type;

  /// An empty `split` is for folders without one.
  std::optional<TwoFolders::Sides> find(const Folders& all, const std::string& split) const {
    const std::string prefix = split.empty() ? split : split + joint;
    if (!all.contains(prefix + inputs) || !all.contains(prefix + targets)) return std::nullopt;
    return TwoFolders::Sides{all.at(prefix + inputs), all.at(prefix + targets)};
  }
};

constexpr std::array<Naming, 4> kNamings = {{{"", "a", "b", kUnpairedType},
                                             {"_", "a", "b", kPairedType},
                                             {"/", "input", "target", kPairedType},
                                             {"/", "inputs", "targets", kPairedType}}};
constexpr std::array kEvaluationSplits = {"val", "valid", "validation", "test"};

}  // namespace

std::optional<TwoFolders> find_two_folders(const fs::path& folder, const std::string& type) {
  if (!type.empty() && type != kPairedType && type != kUnpairedType) return std::nullopt;
  Folders top;
  add_folders(folder, "", top);
  Folders all = top;
  for (const auto& [name, path] : top) {
    if (name == "train" || std::ranges::count(kEvaluationSplits, name) > 0)
      add_folders(path, name + '/', all);
  }
  for (const Naming& naming : kNamings) {
    std::optional<TwoFolders::Sides> train = naming.find(all, "train");
    // Plain A and B may as well be two classes.
    if (!train && (!type.empty() || naming.joint == std::string_view("/"))) train = naming.find(all, "");
    if (!train) continue;
    TwoFolders found{type.empty() ? naming.type : type, *train};
    for (const char* split : kEvaluationSplits) {
      if (!found.eval) found.eval = naming.find(all, split);
    }
    return found;
  }
  if (type.empty()) return std::nullopt;
  // Without pairs both directions are learned, so the order of the folders hardly matters.
  if (type == kUnpairedType && top.size() == 2 && !top.contains("train"))
    return TwoFolders{type, {top.begin()->second, top.rbegin()->second}};
  reject(folder, ": for --type ", type, ", expected the folders input and target in it",
         type == kUnpairedType ? ", or just two folders that are no splits" : "");
}

}  // namespace lockstep::detail::inline libjobs
