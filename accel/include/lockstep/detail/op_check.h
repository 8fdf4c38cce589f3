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
  explicit OpCheck(const Target& target, DType real = DType::float32, std::string_view part = "");
  OpCheck(const OpCheck&) = delete;
  OpCheck& operator=(const OpCheck&) = delete;
  ~OpCheck();

  /// One plan for each case.
  const std::vector<PlanReport>& plans() const { return plans_; }
  Result run(double tolerance);

 private:
  class Trial;
  struct Row;

  std::vector<Row> rows_;
  std::vector<PlanReport> plans_;
};

}  // namespace lockstep::detail::inline libaccel
