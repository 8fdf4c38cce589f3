#include "cpu/kernels.h"
#include "cpu/onednn.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::cpu {
namespace {

dnnl::memory::desc matrices(std::int64_t count, std::int64_t rows, std::int64_t columns, bool transposed) {
  using Tag = dnnl::memory::format_tag;
  constexpr auto kFloat = dnnl::memory::data_type::f32;
  if (count == 1) return {{rows, columns}, kFloat, transposed ? Tag::ba : Tag::ab};
  return {{count, rows, columns}, kFloat, transposed ? Tag::acb : Tag::abc};
}

}  // namespace

Step matmul_step(const NodePtr& node) {
  const MatMul& op = *node->op_as<MatMul>();
  const auto [count, m, k, n] = op.sizes(dims_of(node->inputs[0].shape()), dims_of(node->inputs[1].shape()));
  const DnnlArgument a{DNNL_ARG_SRC, matrices(count, m, k, op.transpose_a), node->inputs[0]};
  const DnnlArgument b{DNNL_ARG_WEIGHTS, matrices(count, k, n, op.transpose_b), node->inputs[1]};
  const DnnlArgument product{DNNL_ARG_DST, matrices(count, m, n, false), node->output(0)};
  const dnnl::matmul::primitive_desc description(engine(), a.layout, b.layout, product.layout,
                                                 arena_scratch());
  Step step = dnnl_step("matmul", description, {a, b}, product);
  step.nodes = {node};
  return step;
}

}  // namespace lockstep::detail::cpu
