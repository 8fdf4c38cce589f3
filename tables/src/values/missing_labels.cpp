#include "values/missing_labels.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lockstep/detail/categories.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtables {

bool is_never_a_class(std::string_view word) {
  constexpr std::array<std::string_view, 6> kWords = {"#N/A", "<NA>", "\\N", "NaN", "nan", "NAN"};
  return std::ranges::find(kWords, word) != kWords.end();
}

bool are_numbers_or_booleans(const std::vector<std::string>& classes) {
  return std::ranges::all_of(
      classes, [](const std::string& name) { return !std::isnan(number_in(name)) || truth_in(name); });
}

void reject_ambiguous_label(const std::string& place, std::string_view word,
                            const std::vector<std::string>& classes) {
  constexpr std::size_t kMaxListed = 20;
  const std::string listed =
      classes.size() > kMaxListed ? "" : cat(": ['", join(classes, "', '"), "', '", word, "']");
  reject(place, ": the label '", word,
         "' may be a class or a missing value. If it is a class, list it in label_vocabulary", listed,
         ". If it is missing, give the data missing: ['", word,
         "'], with any other words for a missing value");
}

}  // namespace lockstep::detail::inline libtables
