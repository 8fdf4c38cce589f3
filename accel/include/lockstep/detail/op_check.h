// Checks each op case's value and gradients on a device, against the reference back end in float64.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libaccel {

class OpCheck {
 public:
  struct Result {
    double largest_error = 0;  ///< relative to 1 + the expected value + the root mean square of its array
    std::vector<std::string> faults;  ///< one for each row that threw or missed the tolerance
  };

  /// Compiles the cases whose names contain `part`, in the type `real`. Compiling needs no hardware.
  /// In a precision that rounds, it takes only the cases with products, as if their operands had been
  /// learned.
  explicit OpCheck(const Target& target, DType real = DType::float32, std::string_view part = "");
  OpCheck(const OpCheck&) = delete;
  OpCheck& operator=(const OpCheck&) = delete;
  ~OpCheck();

  /// One plan for each case.
  const std::vector<PlanReport>& plans() const { return plans_; }
  /// Each case must give the same bits in all its runs. An error of the device ends the check.
  Result run(double tolerance, int runs = 1);

 private:
  class Trial;
  struct Row;

  std::vector<Row> rows_;
  std::vector<PlanReport> plans_;
};

/// Stores a square of bytes, moves it and adds up its rows, which shows whether large indices overflow.
std::int64_t wrong_rows_of_square(const Target& target, std::int64_t side);

}  // namespace lockstep::detail::inline libaccel
