#include "lockstep/detail/ops/transpose.h"

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/onednn.h"

namespace lockstep::detail::cpu {

Step transpose_step(const NodePtr& node) {
  const Dims dims = dims_of(node->types[0].shape);
  const auto layout = [&](const Strides& strides) {
    Dims steps(dims.size());
    for (std::size_t axis = 0; axis < dims.size(); ++axis)
      steps[axis] = std::max<std::int64_t>(strides[axis], 1);
    return dnnl::memory::desc(dims, dnnl::memory::data_type::f32, steps);
  };
  const Strides scattered = node->op_as<Transpose>()->input_strides(dims_of(node->inputs[0].shape()));
  Step step = reorder_step(node->inputs[0], layout(scattered), node->output(0),
                           layout(broadcast_strides(dims, dims.size())));
  step.name = Transpose::kName;
  step.nodes = {node};
  return step;
}

}  // namespace lockstep::detail::cpu
