#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace lockstep::detail::inline libtables {

/// The words of one column's `missing` and `replace` that are numbers. Programs spell a number in many ways,
/// and a typed file in none, so these match by value.
class ListedNumbers {
 public:
  /// Ignores a word that is no number, or whose number it has.
  void add(const std::string& word);
  bool empty() const { return words_.empty(); }

  const std::string* word_for(double number) const;
  /// The word for the number in `cell`, or else the cell. A cell such as 99.000 is read with the `decimal`
  /// mark, and is rejected if none is known and one reading of it is listed.
  std::string_view word_for(std::string_view cell, std::optional<char> decimal,
                            std::string_view column) const;

 private:
  std::map<double, std::string> words_;
};

}  // namespace lockstep::detail::inline libtables
