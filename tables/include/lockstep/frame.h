// A table in memory, such as a data frame. It gives the run that a Parquet file of the same rows gives.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/records.h"

namespace lockstep::data {

struct FrameColumn {
  /// What no table can hold, such as "a map". Training refuses its column, and prediction leaves it out.
  struct Unreadable {
    std::string what;
  };
  /// std::monostate and NaN are missing values.
  using Value = std::variant<std::monostate, std::int64_t, double, std::string, Unreadable>;

  std::string name;
  /// The first dimension counts the rows. If it is null, the column has `values`.
  std::shared_ptr<const Array> numbers = {};
  /// Whether `numbers` are read as from_arrays() reads them, with no copy. Those of several axes always are.
  bool is_array = false;
  std::vector<Value> values = {};
  /// For a column of lists, the end of each row in `values`. Otherwise each row has one value.
  std::vector<std::size_t> list_ends = {};
};
using Frame = std::vector<FrameColumn>;

/// The columns that are arrays come after the others.
Dataset from_frame(const Frame& frame, const RecordOptions& options = {});

}  // namespace lockstep::data
