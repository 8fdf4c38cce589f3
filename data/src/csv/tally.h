// What the cells of a column are, and so which decimal mark a file has.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "csv/missing_words.h"
#include "csv/text_file.h"

namespace lockstep::detail {

struct Example {
  std::string text;
  std::int64_t line = 0;  ///< 0 if there is none

  void keep_first(std::string_view cell, std::int64_t cell_line);
};

/// One column of one file, read with both decimal marks at once.
struct Tally {
  struct Reading {
    std::int64_t numbers = 0;
    bool whole = true;
    Example text;
  };

  void add(std::string_view cell, std::int64_t line, const MissingWords& missing_words);
  const Reading& with(char decimal) const { return decimal == ',' ? with_comma : with_point; }

  std::int64_t missing = 0;
  std::int64_t placeholders = 0;  ///< MissingWords::among_numbers
  std::int64_t values = 0;        ///< all the other cells
  Reading with_point, with_comma;
  Example placeholder;
  Example two_numbers;  ///< such as 1,234
};

/// The decimal mark of each column. A column that could have either takes that of the others. Rejects a file
/// that shows both, or that has a number such as 1,234 and shows neither, unless there is a `fallback`.
std::vector<char> find_decimal_marks(const TextFile& file, char separator, std::span<const Tally> tallies,
                                     std::span<const std::string> names, std::optional<char> fallback);

}  // namespace lockstep::detail
