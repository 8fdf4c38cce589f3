#include "images/folder_labels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "lockstep/detail/written_numbers.h"

namespace lockstep::detail::inline libdata {
namespace {

bool is_plain_number(const std::string& label) { return std::isfinite(plain_number(label)); }

std::string place_of(const FolderListing& listing, const FolderEntry& entry) {
  return entry.place.empty() ? (std::filesystem::path(listing.origin) / entry.file_name).native()
                             : entry.place;
}

/// Among numbers, a word such as NA is no class.
void check_metadata_labels(const FolderListing& listing, bool has_numbers) {
  constexpr auto kMissingWords = std::to_array<std::string_view>(
      {"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL", "None", "?"});
  std::map<std::string_view, std::string_view> labels;
  for (const FolderEntry& entry : listing.entries) {
    if (entry.text.empty() || (has_numbers && std::ranges::count(kMissingWords, entry.text) > 0))
      reject(entry.place, ": the label is missing; give one, or remove the row");
    if (const std::string_view first = labels.emplace(entry.file_name, entry.text).first->second;
        first != entry.text)
      reject(entry.place, ": found the label '", entry.text, "' for ", entry.file_name,
             ", which already has '", first, "'; remove one of the rows");
  }
}

}  // namespace

void label_rows(FolderListing& listing, const data::ImageFolderOptions& options, bool own_classes,
                LabelsFrom from) {
  using Text = FolderListing::Text;
  if (from == LabelsFrom::metadata && options.annotation == data::Annotation::none) {
    listing.text = Text::none;
    return;
  }
  std::set<std::string> found;
  for (const FolderEntry& entry : listing.entries) found.insert(entry.text);
  const bool has_numbers = std::ranges::any_of(found, could_be_number);
  if (from == LabelsFrom::metadata) check_metadata_labels(listing, has_numbers);

  const std::vector<std::string>& given = options.classes;
  const bool are_quantities = options.annotation == data::Annotation::quantities && has_numbers;
  if (given.empty() &&
      (are_quantities || (from == LabelsFrom::metadata && std::ranges::all_of(found, is_plain_number)))) {
    const auto odd = std::ranges::find_if_not(listing.entries, is_plain_number, &FolderEntry::text);
    if (odd != listing.entries.end())
      reject(place_of(listing, *odd), ": found the label '", odd->text, "', expected a number such as 1.5");
    listing.text = Text::numbers;
    return;
  }
  listing.text = Text::classes;
  listing.classes = given.empty() || own_classes ? std::vector(found.begin(), found.end()) : given;
  const std::set<std::string> known(listing.classes.begin(), listing.classes.end());
  if (known.size() != listing.classes.size()) reject("a class is listed twice among ", join(given));
  for (const FolderEntry& entry : listing.entries) {
    if (!known.contains(entry.text))
      reject(place_of(listing, entry), ": there is no such class as '", entry.text, "'; ",
             suggest(entry.text, given));
  }
}

}  // namespace lockstep::detail::inline libdata
