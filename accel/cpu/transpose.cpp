#include "lockstep/detail/ops/transpose.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/onednn.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

Step reorder_axes(const Transpose& op, const Tensor& x, const Tensor& result) {
  const Dims dims = dims_of(op.infer({type_of(x)}).front().shape);
  const auto layout = [&](const Strides& strides) {
    Dims steps(dims.size());
    for (std::size_t axis = 0; axis < dims.size(); ++axis)
      steps[axis] = std::max<std::int64_t>(strides[axis], 1);
    return dnnl::memory::desc(dims, data_type_of(x), steps);
  };
  Step step = reorder_step(x, layout(op.input_strides(dims_of(x.shape()))), result,
                           layout(broadcast_strides(dims, dims.size())));
  step.name = Transpose::kName;
  return step;
}

}  // namespace

Step transpose_step(const NodePtr& node) {
  Step step = reorder_axes(*node->op_as<Transpose>(), node->inputs[0], node->output(0));
  step.nodes = {node};
  return step;
}

Step transpose_step(const Tensor& x, const Axes& order) {
  Transpose op;
  op.order = order;
  return reorder_axes(op, x, private_buffer(op.infer({type_of(x)}).front()));
}

}  // namespace lockstep::detail::inline libaccel::cpu
