// The files that a command gives to a trained model, and the `key=value` arguments that say how to read them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/csv.h"
#include "lockstep/detail/communicator.h"
#include "lockstep/detail/number_signs.h"
#include "lockstep/detail/setting.h"

namespace lockstep::detail::inline libjobs {

/// Whether the key is `pixel_range`, `output_range` or one of a CSV file's, with or without "data." before
/// it.
bool is_input_assignment(std::string_view assignment);

class InputReader {
 public:
  /// Each of `assignments` is one that is_input_assignment() accepts.
  explicit InputReader(const std::vector<std::string>& assignments);

  /// Takes from a model directory or a .lockstep file how its training table was read. All ranks call it.
  void follow(const std::filesystem::path& model, Communicator& communicator);

  /// A CSV file with the model's columns, with or without its labels.
  Dataset rows(const std::filesystem::path& file) const;
  /// A CSV file whose columns are the elements of one array.
  Dataset numbers(const std::filesystem::path& file) const;
  /// That of the arrays, if it is given.
  std::optional<data::PixelRange> pixel_range() const { return stated_range("pixel_range"); }
  std::optional<data::PixelRange> output_range() const { return stated_range("output_range"); }

 private:
  std::optional<data::PixelRange> stated_range(const char* key) const;

  Setting stated_;
  data::CsvOptions trained_;
  std::optional<ColumnSigns> signs_ = ColumnSigns();
};

}  // namespace lockstep::detail::inline libjobs
