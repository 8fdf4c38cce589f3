#include "gan_quality/collapse.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "lockstep/detail/log.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libestimators {

bool conditions_repeat(const Source& source, int column) {
  constexpr std::int64_t kMostRows = 20'000;
  const std::int64_t count = std::min(source.rows(), kMostRows);
  std::unordered_set<std::string> seen;
  for (std::int64_t index = 0; index < count && 2 * std::ssize(seen) <= count; ++index) {
    const std::int64_t row = source.rows() * index / count;
    if (source.columns()[column].is_text) {
      seen.insert(source.text(column, row));
    } else {
      const Array values = read_rows(source, column, {&row, 1});
      seen.emplace(reinterpret_cast<const char*>(values.bytes().data()), values.bytes().size());
    }
  }
  return 2 * std::ssize(seen) <= count;
}

double diversity_of(const Array& generated, const Array& real, std::int64_t group, bool within_conditions) {
  const std::int64_t rows = generated.dims().front(), width = generated.size() / rows;
  const Array made = generated.cast(DType::float64), seen = real.cast(DType::float64);
  const auto distance = [&](std::int64_t row, const Array& others, std::int64_t other) {
    const double* a = &made.values<double>()[row * width];
    const double* b = &others.values<double>()[other * width];
    double squares = 0;
    for (std::int64_t at = 0; at < width; ++at) squares += (a[at] - b[at]) * (a[at] - b[at]);
    return std::sqrt(squares);
  };
  double among = 0, from_real = 0;
  for (std::int64_t row = 0; row < rows; ++row) {
    among +=
        distance(row, made, within_conditions ? row - row % group + (row + 1) % group : (row + group) % rows);
    from_real += distance(row, seen, row);
  }
  return among / from_real;
}

void CollapseWarning::observe(double diversity, std::int64_t step) {
  constexpr double kLow = 0.2, kHigh = 0.3;
  constexpr std::int64_t kGreySteps = 500;
  if (diversity >= kHigh) {
    was_high_ = true;
    has_warned_ = false;
  }
  // A new generator makes much the same grey of any noise.
  if (!(diversity < kLow) || has_warned_ || (!was_high_ && step < kGreySteps)) return;
  has_warned_ = true;
  warn("at step ", step, " the generator has collapsed: its samples are nearly alike, with a diversity of ",
       rounded_text(diversity, 2),
       " where the data has 1. Start again with half the generator's learning rate, or with `loss: "
       "paired_relativistic`, an r1_penalty and an r2_penalty. For pictures, `lockstep init` writes tested "
       "recipes");
}

}  // namespace lockstep::detail::inline libestimators
