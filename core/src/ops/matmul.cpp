#include <algorithm>

#include "lockstep/detail/ops/products.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// The rows and columns of the matrices in a tensor, after the optional transposition.
template <class Sequence>
auto matrix_of(const Sequence& dims, bool transposed) {
  const std::size_t rank = dims.size();
  return transposed ? std::pair(dims[rank - 1], dims[rank - 2]) : std::pair(dims[rank - 2], dims[rank - 1]);
}

}  // namespace

void register_matmul(OpRegistry& registry) { registry.add<MatMul>(); }

MatMul::Sizes MatMul::sizes(std::span<const std::int64_t> a, std::span<const std::int64_t> b) const {
  const auto [m, k] = matrix_of(a, transpose_a);
  return {element_count(a.first(a.size() - 2)), m, k, matrix_of(b, transpose_b).second};
}

Types MatMul::infer(const Types& inputs) const {
  require_floating(inputs[0]);
  require_same_dtype(inputs);
  const Shape& a = inputs[0].shape;
  const Shape& b = inputs[1].shape;
  if (a.size() < 2 || a.size() != b.size() || !std::equal(a.begin(), a.end() - 2, b.begin()) ||
      matrix_of(a, transpose_a).second != matrix_of(b, transpose_b).first) {
    reject("cannot multiply ", a, transpose_a ? " transposed" : "", " by ", b,
           transpose_b ? " transposed" : "");
  }
  Shape shape(a.begin(), a.end() - 2);
  shape.push_back(matrix_of(a, transpose_a).first);
  shape.push_back(matrix_of(b, transpose_b).second);
  return {{inputs[0].dtype, shape}};
}

Tensors MatMul::gradient(const Backward& backward) const {
  const Tensor& a = backward.x(0);
  const Tensor& b = backward.x(1);
  const Tensor& dy = backward.dy();
  return {transpose_a ? matmul(b, dy, transpose_b, true) : matmul(dy, b, false, !transpose_b),
          transpose_b ? matmul(dy, a, true, transpose_a) : matmul(a, dy, !transpose_a, false)};
}

BatchRule MatMul::batch_rule(const Node& node) const {
  return batch_axis(node.types[0].shape) ? BatchRule::rowwise : BatchRule::partial_sum;
}

void MatMul::evaluate(const KernelArgs& args) const {
  const auto [count, m, k, n] = sizes(args.inputs[0].dims, args.inputs[1].dims);
  for (std::int64_t index = 0; index < count * m * n; ++index) {
    const std::int64_t matrix = index / (m * n);
    const std::int64_t row = index / n % m;
    const std::int64_t column = index % n;
    double total = 0;
    for (std::int64_t at = 0; at < k; ++at) {
      total += args.inputs[0].get(matrix * m * k + (transpose_a ? at * m + row : row * k + at)) *
               args.inputs[1].get(matrix * k * n + (transpose_b ? column * k + at : at * n + column));
    }
    args.outputs[0].set(index, total);
  }
}

double MatMul::flops(const Node& node) const {
  const std::int64_t depth = matrix_of(node.inputs[0].shape(), transpose_a).second.size();
  return 2 * elements(node.types[0]) * static_cast<double>(depth);
}

namespace {

Tensor matrix_product(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  MatMul op;
  op.transpose_a = transpose_a;
  op.transpose_b = transpose_b;
  return apply_one(op, {a, b});
}

Shape leading_axes(const Tensor& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Tensor with_leading_axes(const Tensor& x, Shape shape) {
  shape.insert(shape.end(), x.shape().end() - 2, x.shape().end());
  return broadcast_to(x, shape);
}

}  // namespace
}  // namespace detail::inline libcore

Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  if (b.rank() == 1 && a.rank() > 0) return squeeze(matmul(a, expand_dims(b, 1), transpose_a), {-1});
  if (a.rank() == 1 && b.rank() > 1) return squeeze(matmul(expand_dims(a, 0), b, false, transpose_b), {-2});
  // The op also has the message for shapes that do not fit.
  if (a.rank() < 2 || b.rank() < 2 || detail::leading_axes(a) == detail::leading_axes(b) ||
      a.dim(transpose_a ? -2 : -1) != b.dim(transpose_b ? -1 : -2))
    return detail::matrix_product(a, b, transpose_a, transpose_b);
  // One matrix for all rows needs no copies of it. Rows can be merged only behind the batch axis.
  const bool merges = std::none_of(a.shape().begin() + 1, a.shape().end(), std::mem_fn(&Dim::batched));
  if (b.rank() == 2 && !transpose_a && merges && a.dim(-1) != Dim(0)) {
    Shape shape = a.shape();
    shape.back() = b.dim(transpose_b ? 0 : 1);
    return reshape(matmul(reshape(a, {-1, a.dim(-1)}), b, false, transpose_b), shape);
  }
  const Shape leading = detail::check_operands("matmul", {a, b}, [&] {
    return detail::located(detail::cat("cannot multiply ", a.shape(), " by ", b.shape()), [&] {
      return detail::broadcast_shapes(detail::leading_axes(a), detail::leading_axes(b));
    });
  });
  return detail::matrix_product(detail::with_leading_axes(a, leading), detail::with_leading_axes(b, leading),
                                transpose_a, transpose_b);
}

}  // namespace lockstep
