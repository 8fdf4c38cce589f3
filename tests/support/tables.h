#pragma once

#include <numeric>
#include <vector>

#include "lockstep/dataset.h"

namespace lockstep::test {

using Numbers = std::vector<double>;
using Indices = std::vector<std::int64_t>;

inline Indices first(std::int64_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

inline Numbers numbers(const Array& array) {
  Numbers values;
  for (std::int64_t index = 0; index < array.size(); ++index) values.push_back(array.at(index));
  return values;
}

inline Array read_rows(const Dataset& dataset, int column, const Indices& rows) {
  const data::Column& described = dataset.source()->columns().at(column);
  Dims dims = described.dims;
  dims.insert(dims.begin(), std::ssize(rows));
  Array out(described.dtype, dims);
  dataset.source()->read(column, rows, out);
  return out;
}

inline Array read_all(const Dataset& dataset, int column = 0) {
  return read_rows(dataset, column, first(dataset.source()->rows()));
}

}  // namespace lockstep::test
