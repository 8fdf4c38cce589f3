#include <cmath>

#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// The place of each of a rank's rows in the global batch.
struct RowNumbers final : OpOf<RowNumbers, Rowwise> {
  static constexpr std::string_view kName = "row_numbers";
  Dim rows;
  std::int64_t first = 0;
  static void fields(auto& op, const auto& visit) {
    visit("rows", op.rows);
    visit("first", op.first);
  }

  OpKind kind() const override { return OpKind::fused; }
  Types infer(const Types& /*inputs*/) const override { return {{DType::int64, {rows}}}; }
  OpPtr bind(const Binding& binding) const override {
    const auto op = bound_copy(binding);
    if (rows.batched()) op->first = binding.first_row * rows.factor();
    return op;
  }
  Tensors expand(const Tensors& /*inputs*/) const override {
    return {arange(static_cast<double>(first), static_cast<double>(first + rows.size()))};
  }
};

}  // namespace

void register_arange(OpRegistry& registry) { registry.add<RowNumbers>(); }

}  // namespace detail::inline libcore

Tensor arange(Dim count, DType dtype) {
  if (!count.batched()) return arange(0, static_cast<double>(count.size()), 1, dtype);
  detail::RowNumbers op;
  op.rows = count;
  return cast(detail::apply_one(op, {}), dtype);
}

Tensor arange(double start, double stop, double step, DType dtype) {
  constexpr double kLongest = 1 << 30;
  const double count = std::max(std::ceil((stop - start) / step), 0.0);
  if (step == 0 || !(count <= kLongest))
    detail::reject("arange: expected at most 2^30 steps, found steps of ", step, " from ", start, " to ",
                   stop);
  Array values(dtype, {static_cast<std::int64_t>(count)});
  const detail::View view = detail::view_of(values);
  for (std::int64_t at = 0, size = values.size(); at < size; ++at) {
    const double value = start + static_cast<double>(at) * step;
    view.set(at, value);
    if (!is_floating(dtype) && view.get(at) != value)
      detail::reject("arange: ", dtype, " cannot hold the number ", value, "; give another dtype");
  }
  return constant(std::move(values));
}

}  // namespace lockstep
