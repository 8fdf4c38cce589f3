// Activations stay channels-last, as in the graph. Kernels go into the layout that each primitive asks for.

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/onednn.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::cpu {
namespace {

using Layout = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
constexpr auto kFloat = dnnl::memory::data_type::f32;

Layout activation_layout(const Tensor& tensor) {
  const Dims dims = dims_of(tensor.shape());
  return {{dims[0], dims[3], dims[1], dims[2]}, kFloat, Tag::nhwc};
}

/// The kernel as the graph holds it, [h, w, I / groups, O].
Layout master_layout(const Tensor& tensor, std::int64_t groups) {
  const Dims dims = dims_of(tensor.shape());
  if (groups == 1) return {{dims[3], dims[2], dims[0], dims[1]}, kFloat, Tag::hwio};
  return {{groups, dims[3] / groups, dims[2], dims[0], dims[1]}, kFloat, Tag::hwigo};
}

dnnl::primitive_desc describe(const Convolution& op, const Layout& image, const Layout& kernel,
                              const Layout& result) {
  const Window& w = op.window;
  Dims gaps;
  Dims padding_after;
  for (const int axis : {0, 1}) {
    gaps.push_back(w.dilations[axis] - 1);
    padding_after.push_back(std::max<std::int64_t>(w.covered(axis) - w.image[axis] - w.padding[axis], 0));
  }
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  dnnl::convolution_forward::primitive_desc forward(engine(), dnnl::prop_kind::forward_training, kDirect,
                                                    image, kernel, result, w.strides, gaps, w.padding,
                                                    padding_after, arena_scratch());
  if (op.computes() == Convolution::result) return forward;
  if (op.computes() == Convolution::image) {
    return dnnl::convolution_backward_data::primitive_desc(engine(), kDirect, image, kernel, result,
                                                           w.strides, gaps, w.padding, padding_after, forward,
                                                           arena_scratch());
  }
  return dnnl::convolution_backward_weights::primitive_desc(engine(), kDirect, image, kernel, result,
                                                            w.strides, gaps, w.padding, padding_after,
                                                            forward, arena_scratch());
}

}  // namespace

struct Convolutions::DerivedKernel {
  ValueId source;
  Layout layout;
  Tensor tensor;
};

Convolutions::Convolutions(int threads) : threads_(threads) {}
Convolutions::~Convolutions() = default;

void Convolutions::lower(const NodePtr& node, std::vector<Step>& steps) {
  if (lower_as_product(node, threads_, steps)) return;
  const Convolution& op = *node->op_as<Convolution>();
  const Tensor output = node->output(0);
  const Tensor image = op.pick(Convolution::image, node->inputs, output);
  const Tensor kernel = op.pick(Convolution::kernel, node->inputs, output);
  const Tensor result = op.pick(Convolution::result, node->inputs, output);
  const Layout image_layout = activation_layout(image);
  const Layout result_layout = activation_layout(result);
  const Layout master = master_layout(kernel, op.groups);
  const dnnl::primitive_desc description =
      describe(op, image_layout, {master.get_dims(), kFloat, Tag::any}, result_layout);
  const auto emit = [&](const std::vector<DnnlArgument>& inputs, const DnnlArgument& computed) {
    steps.push_back(dnnl_step(std::string(op.name()), description, inputs, computed));
    steps.back().nodes = {node};
  };

  if (op.computes() == Convolution::kernel) {
    const Layout layout = description.diff_weights_desc(0);
    const Tensor gradient = layout == master ? kernel : private_buffer(layout.get_size());
    emit({{DNNL_ARG_SRC, image_layout, image}, {DNNL_ARG_DIFF_DST, result_layout, result}},
         {DNNL_ARG_DIFF_WEIGHTS, layout, gradient});
    if (layout != master) steps.push_back(reorder_step(gradient, layout, kernel, master));
    return;
  }

  DnnlArgument weights{DNNL_ARG_WEIGHTS, description.weights_desc(0), kernel};
  if (weights.layout != master) {
    auto derived = std::ranges::find_if(derived_, [&](const DerivedKernel& known) {
      return known.source == ValueId(kernel) && known.layout == weights.layout;
    });
    if (derived == derived_.end()) {
      derived = derived_.insert(derived, {kernel, weights.layout, private_buffer(weights.layout.get_size())});
      steps.push_back(reorder_step(kernel, master, derived->tensor, weights.layout));
    }
    weights.tensor = derived->tensor;
  }
  if (op.computes() == Convolution::result) {
    emit({{DNNL_ARG_SRC, image_layout, image}, weights}, {DNNL_ARG_DST, result_layout, result});
  } else {
    emit({{DNNL_ARG_DIFF_DST, result_layout, result}, weights}, {DNNL_ARG_DIFF_SRC, image_layout, image});
  }
}

}  // namespace lockstep::detail::cpu
