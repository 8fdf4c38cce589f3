#include "images/pairing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "images/image.h"
#include "lockstep/detail/cell_text.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

namespace fs = std::filesystem;

/// The first and the last word of a name, with the mark that sets each off: "a_" and "_c" of "a_b_c".
std::pair<std::string, std::string> outer_words(const std::string& stem) {
  constexpr const char* kMarks = "_-. ";
  const std::size_t first = stem.find_first_of(kMarks);
  if (first == std::string::npos) return {};
  return {stem.substr(0, first + 1), stem.substr(stem.find_last_of(kMarks))};
}

/// Which words a pairing leaves out of the names, where all of a folder's files have them.
struct Tags {
  bool first = false, last = false;
};

/// Each file's path in lower case, without its extension and its folder's tags.
std::vector<std::string> pairing_keys(const FolderListing& listing, Tags tags) {
  std::vector<fs::path> names;
  std::set<std::string> firsts, lasts;
  for (const FolderEntry& entry : listing.entries) {
    std::string name = fs::path(entry.file_name).replace_extension();
    std::ranges::transform(name, name.begin(), ascii_lower);
    const auto [first, last] = outer_words(names.emplace_back(name).filename());
    firsts.insert(first);
    lasts.insert(last);
  }
  std::vector<std::string> keys;
  keys.reserve(names.size());
  for (const fs::path& name : names) {
    std::string stem = name.filename();
    if (tags.last && lasts.size() == 1) stem.resize(stem.size() - lasts.begin()->size());
    if (tags.first && firsts.size() == 1) stem.erase(0, firsts.begin()->size());
    keys.push_back(name.parent_path() / stem);
  }
  return keys;
}

using Places = std::map<std::string, std::size_t>;

Places places_of(const FolderListing& listing, Tags tags) {
  Places places;
  for (std::size_t place = 0; const std::string& key : pairing_keys(listing, tags)) {
    if (const auto [first, is_new] = places.emplace(key, place); !is_new) {
      reject(listing.origin, ": ", listing.entries[first->second].file_name, " and ",
             listing.entries[place].file_name, " have one name, so their pairs are unclear; rename one");
    }
    ++place;
  }
  return places;
}

std::int64_t shared_keys(const Places& a, const Places& b) {
  return std::ranges::count_if(a, [&](const auto& entry) { return b.contains(entry.first); });
}

void require_namesakes(const FolderListing& listing, const Places& own, const FolderListing& other,
                       const Places& others) {
  std::vector<std::string> lonely;
  for (const auto& [key, place] : own) {
    if (!others.contains(key)) lonely.push_back(listing.entries[place].file_name);
  }
  if (lonely.empty()) return;
  reject(listing.origin, ": found no picture of the same name in ", other.origin, " for ",
         abridged(lonely, 5), "; pairs need one name in both folders, and a cycle_gan needs no pairs");
}

}  // namespace

FolderListing list_plain(const fs::path& folder, bool for_evaluation) {
  FolderListing listing =
      list_folder(folder, {.annotation = data::Annotation::none, .for_evaluation = for_evaluation});
  std::set<std::string> seen;
  std::erase_if(listing.entries,
                [&](const FolderEntry& entry) { return !seen.insert(entry.file_name).second; });
  listing.origin = folder;
  return listing;
}

void pair_by_name(const FolderListing& inputs, FolderListing& targets) {
  Places of_inputs, of_targets;
  for (const Tags tags : {Tags(), {.last = true}, {.first = true}, {true, true}}) {
    Places a = places_of(inputs, tags), b = places_of(targets, tags);
    if (!of_inputs.empty() && shared_keys(a, b) <= shared_keys(of_inputs, of_targets)) continue;
    of_inputs = std::move(a);
    of_targets = std::move(b);
  }
  require_namesakes(inputs, of_inputs, targets, of_targets);
  require_namesakes(targets, of_targets, inputs, of_inputs);
  FolderEntries ordered(inputs.entries.size());
  for (const auto& [key, place] : of_inputs) ordered[place] = targets.entries[of_targets.at(key)];
  targets.entries = std::move(ordered);
}

void require_same_shapes(const FolderListing& inputs, const FolderListing& targets) {
  constexpr std::size_t kMostPairs = 32;
  constexpr double kTolerance = 0.05;
  const auto aspect = [](const fs::path& file) {
    const ImageSize size = read_image(file).size;
    return static_cast<double>(size.width) / static_cast<double>(size.height);
  };
  const std::size_t count = std::min(inputs.entries.size(), kMostPairs);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t row = inputs.entries.size() * index / count;
    const fs::path input = fs::path(inputs.origin) / inputs.entries[row].file_name;
    const fs::path target = fs::path(targets.origin) / targets.entries[row].file_name;
    if (std::abs(aspect(input) / aspect(target) - 1) > kTolerance)
      reject(input, " and ", target,
             " differ in shape, so they would not line up; give both one aspect ratio");
  }
}

}  // namespace lockstep::detail::inline libdata
