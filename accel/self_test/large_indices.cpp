#include "lockstep/detail/op_check.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libaccel {

std::int64_t wrong_rows_of_square(const Target& target, std::int64_t side) {
  Array column(DType::float32, {side, 1}), row(DType::float32, {side});
  double total = 0;
  for (std::int64_t at = 0; at < side; ++at) {
    column.set(at, static_cast<double>(at % 13));
    row.set(at, static_cast<double>(at % 7));
    total += row.at(at);
  }
  // The flip makes the square's bytes pass through memory.
  const Tensor square = cast(
      input("column", {DType::float32, {side, 1}}) * input("row", {DType::float32, {side}}), DType::uint8);
  Program program(Graph({sum(cast(flip(square, 0), DType::float32), {1})}), {"column", "row"}, target,
                  nullptr);
  const View sums = program.run(1, std::array<const Array*, 2>{&column, &row}, nullptr).front();
  std::int64_t wrong = 0;
  for (std::int64_t at = 0; at < side; ++at)
    wrong += sums.get(at) == column.at(side - 1 - at) * total ? 0 : 1;
  return wrong;
}

}  // namespace lockstep::detail::inline libaccel
