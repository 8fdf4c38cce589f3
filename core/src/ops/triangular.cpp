#include "lockstep/detail/ops/triangular.h"

#include <algorithm>

#include "ops/common.h"

namespace lockstep::detail::inline libcore {
namespace {

/// Solves X U = I for some rows of X, which stay in the cache while the rows of U pass by once.
template <class T>
void solve_rows(const T* u, T* x, std::int64_t size, std::int64_t first, std::int64_t end) {
  std::fill(x + first * size, x + end * size, T{});
  for (std::int64_t row = first; row < end; ++row) x[row * size + row] = 1;
  for (std::int64_t pivot = first; pivot < size; ++pivot) {
    const T* known = u + pivot * size;
    for (std::int64_t row = first; row < std::min(end, pivot + 1); ++row) {
      T* rest = x + row * size;
      const T factor = rest[pivot] /= known[pivot];
      for (std::int64_t column = pivot + 1; column < size; ++column) rest[column] -= factor * known[column];
    }
  }
}

struct UpperInverse final : OpOf<UpperInverse, Rowwise> {
  static constexpr std::string_view kName = "upper_inverse";

  Types infer(const Types& inputs) const override {
    require_floating(inputs[0]);
    const Shape& shape = inputs[0].shape;
    if (shape.size() != 2 || shape[0] != shape[1] || shape[0].batched())
      reject("expected a square matrix of a fixed size, found ", shape);
    return {inputs[0]};
  }
  Tensors gradient(const Backward& b) const override {
    const Tensor index = arange(b.y().dim(0));
    const Tensor whole = -matmul(b.y(), matmul(b.dy(), b.y(), false, true), true);
    return {select(greater(expand_dims(index, 1), index), 0, whole)};
  }
  double flops(const Node& node) const override {
    return elements(node.types[0]) * static_cast<double>(node.types[0].shape[0].size()) / 3;
  }
  void evaluate(const KernelArgs& args) const override {
    constexpr std::int64_t kRowsAtOnce = 16;
    const View& u = args.inputs[0];
    const View& x = args.outputs[0];
    const std::int64_t size = u.dims[0];
    for (std::int64_t first = 0; first < size; first += kRowsAtOnce) {
      const std::int64_t end = std::min(size, first + kRowsAtOnce);
      if (u.dtype == DType::float32) {
        solve_rows(u.as<float>(), x.as<float>(), size, first, end);
      } else {
        solve_rows(u.as<double>(), x.as<double>(), size, first, end);
      }
    }
  }
};

}  // namespace

void register_triangular(OpRegistry& registry) { registry.add<UpperInverse>(); }

Tensor upper_inverse(const Tensor& matrix) { return apply_one(UpperInverse(), {matrix}); }

}  // namespace lockstep::detail::inline libcore
