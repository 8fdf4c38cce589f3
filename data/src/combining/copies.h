#pragma once

#include <cstdint>

#include "lockstep/detail/sources.h"
#include "read_settings.h"

namespace lockstep::detail::inline libdata {

/// Shows the rows of another source several times, each copy with random draws of its own.
class CopiesSource : public SourceAdapter {
 public:
  CopiesSource(SourcePtr inner, std::int64_t rows) : SourceAdapter(std::move(inner)), rows_(rows) {}

  std::int64_t rows() const final { return rows_; }
  void read(int column, Rows rows, Array& out) const final;
  void cells(int column, Rows rows, Cells& out) const final;
  std::string text(int column, std::int64_t row) const final;
  std::string locate(int column, std::int64_t row) const final;

 private:
  /// The inner row that `row` shows.
  virtual std::int64_t original(std::int64_t row) const = 0;

  std::int64_t copy_of(std::int64_t row) const { return row / inner_->rows(); }

  std::int64_t rows_;
};

}  // namespace lockstep::detail::inline libdata
