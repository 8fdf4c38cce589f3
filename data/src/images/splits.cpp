#include "images/splits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

constexpr std::array<std::pair<std::string_view, Split>, 11> kSplitWords = {
    {{"train", Split::train},
     {"training", Split::train},
     {"trainval", Split::train},
     {"val", Split::validation},
     {"valid", Split::validation},
     {"validation", Split::validation},
     {"dev", Split::validation},
     {"eval", Split::validation},
     {"evaluation", Split::validation},
     {"test", Split::test},
     {"testing", Split::test}}};

/// A folder's name in two parts: "Seg_Train2" is the split train, and "seg".
struct SplitName {
  Split split = Split::none;
  std::string rest;  ///< the other letters in lower case, without words such as "set"
};

SplitName split_name(std::string_view name) {
  std::string letters;
  for (const char c : name) {
    if (is_ascii_letter(c) || !is_ascii(c)) letters += ascii_lower(c);
  }
  for (const std::string_view filler : {"images", "imgs", "pictures", "data", "set", "split"}) {
    if (const std::size_t at = letters.find(filler); at != std::string::npos)
      letters.erase(at, filler.size());
  }
  SplitName found{.rest = letters};
  for (const auto& [word, split] : kSplitWords) {
    const std::size_t at = letters.find(word);
    if (at != std::string::npos && letters.size() - word.size() < found.rest.size())
      found = {split, std::string(letters).erase(at, word.size())};
  }
  return found;
}

/// The folders that differ only in their split, in the order of the splits: train and val, or seg_train and
/// seg_test, but not bullet_train and test_tube.
std::vector<std::string> sibling_splits(const Names& folders) {
  std::map<std::string, std::map<Split, std::string>> groups;
  for (const std::string& name : folders) {
    if (const auto [split, rest] = split_name(name); split != Split::none) groups[rest].emplace(split, name);
  }
  std::vector<std::string> names;
  for (const auto& [rest, group] : groups) {
    if (group.size() == 1) continue;
    for (const auto& [split, name] : group) names.push_back(name);
  }
  return names;
}

/// The folders that hold images at any depth, by the folder that they are in.
std::map<fs::path, Names> folders_of(const std::vector<std::string>& images) {
  std::map<fs::path, Names> tree;
  for (const std::string& image : images) {
    for (fs::path folder = fs::path(image).parent_path(); !folder.empty(); folder = folder.parent_path()) {
      if (!tree[folder.parent_path()].insert(folder.filename()).second) break;
    }
  }
  return tree;
}

/// Finds a class named like a split. "train" among other classes is a vehicle, unless it has subfolders.
std::string class_named_like_split(const std::map<fs::path, Names>& tree) {
  const Names& classes = tree.at({});
  for (const std::string& name : classes) {
    const auto [split, rest] = split_name(name);
    if (split == Split::none || !rest.empty()) continue;
    const bool is_vehicle = split == Split::train && classes.size() > 1 && !tree.contains(name);
    if (!is_vehicle) return name;
  }
  return "";
}

}  // namespace

Split split_named(std::string_view name) {
  const SplitName found = split_name(name);
  return found.rest.empty() ? found.split : Split::none;
}

std::string choose_split(const std::vector<std::string>& images, bool for_evaluation) {
  const std::map<fs::path, Names> tree = folders_of(images);
  // An archive often wraps the splits in one folder.
  for (fs::path within; tree.contains(within); within /= *tree.at(within).begin()) {
    const Names& folders = tree.at(within);
    const auto is_loose = [&](const std::string& image) { return fs::path(image).parent_path() == within; };
    if (std::ranges::any_of(images, is_loose)) break;
    const Split first = split_named(*folders.begin());
    const bool suits = first != Split::none && (first == Split::train) != for_evaluation;
    if (folders.size() == 1 && suits) return within / *folders.begin();
    if (folders.size() == 1) continue;
    const std::vector<std::string> splits = sibling_splits(folders);
    const auto is_training = [](const std::string& name) { return split_name(name).split == Split::train; };
    if (splits.size() != folders.size() || !is_training(splits.front()) ||
        std::ranges::count_if(splits, is_training) > 1)
      break;
    return within / splits[for_evaluation ? 1 : 0];
  }
  return "";
}

void require_one_split(const fs::path& folder, const std::vector<std::string>& images, bool has_classes,
                       bool for_evaluation) {
  const std::map<fs::path, Names> tree = folders_of(images);
  const std::string_view otherwise = has_classes
                                         ? "; to read the folder as it is, list its classes in `classes`"
                                         : "; to read them all, rename the folders";
  for (const auto& [within, folders] : tree) {
    const std::vector<std::string> splits = sibling_splits(folders);
    if (splits.empty()) continue;
    const fs::path here = within.empty() ? folder : folder / within;
    const std::string found =
        cat(here, ": found the folders ", join(splits), ", which look like the splits of a data set; ");
    if (has_classes && !within.empty() && tree.at(within.parent_path()).size() > 1)
      reject(found, "give each split a folder that holds the classes, as in ",
             fs::path(splits.front()) / within.filename());
    reject(found, "give one of them, as in `path: ", here / splits[for_evaluation ? 1 : 0], '`', otherwise);
  }
  if (const std::string name = has_classes ? class_named_like_split(tree) : ""; !name.empty()) {
    reject(folder, ": found the folder ", name, ", which looks like a split of a data set and not a class; ",
           "move it out, or give the path of the split to ", for_evaluation ? "evaluate" : "train", " on",
           otherwise);
  }
}

}  // namespace lockstep::detail::inline libdata
