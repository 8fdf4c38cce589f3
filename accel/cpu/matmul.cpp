#include "cpu/kernels.h"
#include "cpu/onednn.h"

namespace lockstep::detail::cpu {
namespace {

dnnl::memory::desc matrices(std::int64_t count, std::int64_t rows, std::int64_t columns, bool transposed) {
  using Tag = dnnl::memory::format_tag;
  constexpr auto kFloat = dnnl::memory::data_type::f32;
  if (count == 1) return {{rows, columns}, kFloat, transposed ? Tag::ba : Tag::ab};
  return {{count, rows, columns}, kFloat, transposed ? Tag::acb : Tag::abc};
}

}  // namespace

Step product_step(const MatMul::Sizes& sizes, const Factor& a, const Factor& b, const Tensor& result) {
  const auto [count, m, k, n] = sizes;
  const DnnlArgument left{DNNL_ARG_SRC, matrices(count, m, k, a.transposed), a.tensor};
  const DnnlArgument right{DNNL_ARG_WEIGHTS, matrices(count, k, n, b.transposed), b.tensor};
  const DnnlArgument product{DNNL_ARG_DST, matrices(count, m, n, false), result};
  const dnnl::matmul::primitive_desc description(engine(), left.layout, right.layout, product.layout,
                                                 arena_scratch());
  return dnnl_step("matmul", description, {left, right}, product);
}

Step matmul_step(const NodePtr& node) {
  const MatMul& op = *node->op_as<MatMul>();
  const Tensor& a = node->inputs[0];
  const Tensor& b = node->inputs[1];
  Step step = product_step(op.sizes(dims_of(a.shape()), dims_of(b.shape())), {a, op.transpose_a},
                           {b, op.transpose_b}, node->output(0));
  step.nodes = {node};
  return step;
}

}  // namespace lockstep::detail::cpu
