// Activations stay channels-last, as in the graph. Kernels go into the layout that each primitive asks for.

#include <algorithm>
#include <array>
#include <string_view>

#include "cpu/kernels.h"
#include "cpu/onednn.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

using Layout = dnnl::memory::desc;

Layout activation_layout(const Tensor& tensor) {
  const Dims dims = dims_of(tensor.shape());
  return {{dims[0], dims[3], dims[1], dims[2]}, data_type_of(tensor), Tag::nhwc};
}

/// The kernel as the graph holds it, [h, w, I / groups, O].
Layout master_layout(const Tensor& tensor, std::int64_t groups) {
  const Dims dims = dims_of(tensor.shape());
  if (groups == 1) return {{dims[3], dims[2], dims[0], dims[1]}, data_type_of(tensor), Tag::hwio};
  return {{groups, dims[3] / groups, dims[2], dims[0], dims[1]}, data_type_of(tensor), Tag::hwigo};
}

dnnl::primitive_attr with_addend(const Epilogue& epilogue, const Layout& result) {
  dnnl::post_ops steps;
  if (epilogue.addend) steps.append_binary(dnnl::algorithm::binary_add, result);
  dnnl::primitive_attr attributes = arena_scratch();
  attributes.set_post_ops(steps);
  return attributes;
}

/// oneDNN's own ReLU and clip turn NaN into numbers, so the activation is a separate pass after its kernel.
Step rectified(Step step, const Rectifier& rectifier, int threads) {
  const EpilogueArgs epilogue_args{.rectifier = rectifier};
  if (!epilogue_args.has_work()) return step;
  const std::int64_t size = element_count(dims_of(step.outputs[0].shape()));
  step.kernel = [=, convolve = std::move(step.kernel)](const KernelArgs& args) {
    convolve(args);
    parallel_ranges(size, threads_for(size, threads),
                    [&](int /*part*/, std::int64_t begin, std::int64_t end) {
                      epilogue_args.apply(args.outputs[0].as<float>(),
                                          {.offset = begin, .rows = 1, .columns = end - begin});
                    });
  };
  return step;
}

Tensor in_layout(const Tensor& kernel, const Layout& master, Layout wanted, Lowering& lowering) {
  if (wanted == master) return kernel;
  const std::vector<std::uint8_t> form = wanted.get_blob();
  return lowering.derive(kernel, {form.begin(), form.end()}, [&] {
    return reorder_step(kernel, master, private_buffer(wanted.get_size()), wanted);
  });
}

/// For the gradient of a strided 1 x 1 kernel, oneDNN's 1x1 implementations copy the used pixels to scratch.
/// They reserve room for the image's channels, but write whole vectors, which overruns that room.
bool overruns_scratch(const dnnl::primitive_desc& kernel_gradient, const Convolution& op,
                      const Layout& image) {
  constexpr std::int64_t kWidestVector = 16;
  return op.window.strides != Dims{1, 1} && image.get_dims()[1] / op.groups % kWidestVector != 0 &&
         std::string_view(kernel_gradient.impl_info_str()).find("1x1") != std::string_view::npos;
}

dnnl::primitive_desc describe(const Convolution& op, const Layout& image, const Layout& kernel,
                              const Layout& result, const Layout& bias, const Epilogue& epilogue) {
  const Window& w = op.window;
  Dims gaps;
  Dims padding_after;
  for (const int axis : {0, 1}) {
    gaps.push_back(w.dilations[axis] - 1);
    padding_after.push_back(std::max<std::int64_t>(w.covered(axis) - w.image[axis] - w.padding[axis], 0));
  }
  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  if (op.computes() == Convolution::result) {
    return dnnl::convolution_forward::primitive_desc(engine(), dnnl::prop_kind::forward_training, kDirect,
                                                     image, kernel, bias, result, w.strides, gaps, w.padding,
                                                     padding_after, with_addend(epilogue, result));
  }
  // A gradient may be float32 with bfloat16 operands, but oneDNN's forward hint must have one type.
  const dnnl::memory::data_type type = result.get_data_type();
  const dnnl::convolution_forward::primitive_desc forward(
      engine(), dnnl::prop_kind::forward_training, kDirect, {image.get_dims(), type, Tag::nhwc},
      {kernel.get_dims(), type, Tag::any}, result, w.strides, gaps, w.padding, padding_after,
      arena_scratch());
  if (op.computes() == Convolution::image) {
    return dnnl::convolution_backward_data::primitive_desc(engine(), kDirect, image, kernel, result,
                                                           w.strides, gaps, w.padding, padding_after, forward,
                                                           arena_scratch());
  }
  dnnl::convolution_backward_weights::primitive_desc gradient(engine(), kDirect, image, kernel, result,
                                                              w.strides, gaps, w.padding, padding_after,
                                                              forward, arena_scratch());
  while (overruns_scratch(gradient, op, image)) {
    if (!gradient.next_impl())
      fail("oneDNN has no sound kernel for the gradient of a strided 1 x 1 convolution");
  }
  return gradient;
}

void lower_directly(const Convolution& op, const Tensors& operands, const Tensor& output,
                    const std::vector<NodePtr>& nodes, const Epilogue& epilogue, Lowering& lowering) {
  const Tensor image = op.pick(Convolution::image, operands, output);
  const Tensor kernel = op.pick(Convolution::kernel, operands, output);
  const Tensor result = op.pick(Convolution::result, operands, output);
  const Layout image_layout = activation_layout(image);
  const Layout result_layout = activation_layout(result);
  const Layout master = master_layout(kernel, op.groups);
  const Layout bias =
      epilogue.bias ? Layout(dims_of(epilogue.bias.shape()), data_type_of(epilogue.bias), Tag::a) : Layout();
  const dnnl::primitive_desc description = describe(
      op, image_layout, {master.get_dims(), data_type_of(kernel), Tag::any}, result_layout, bias, epilogue);
  const auto emit = [&](const std::vector<DnnlArgument>& inputs, const DnnlArgument& computed) {
    Step step = dnnl_step(std::string(op.name()), description, inputs, computed);
    step.nodes = nodes;
    step.nodes.insert(step.nodes.end(), epilogue.nodes.begin(), epilogue.nodes.end());
    lowering.add(rectified(std::move(step), epilogue.rectifier, lowering.threads()));
  };

  if (op.computes() == Convolution::kernel) {
    const Layout layout = description.diff_weights_desc(0);
    const Tensor gradient = layout == master ? kernel : private_buffer(layout.get_size());
    emit({{DNNL_ARG_SRC, image_layout, image}, {DNNL_ARG_DIFF_DST, result_layout, result}},
         {DNNL_ARG_DIFF_WEIGHTS, layout, gradient});
    if (layout != master) lowering.add(reorder_step(gradient, layout, kernel, master));
    return;
  }

  const Layout layout = description.weights_desc(0);
  const DnnlArgument weights{DNNL_ARG_WEIGHTS, layout, in_layout(kernel, master, layout, lowering)};
  if (op.computes() == Convolution::image)
    return emit({{DNNL_ARG_DIFF_DST, result_layout, result}, weights},
                {DNNL_ARG_DIFF_SRC, image_layout, image});
  std::vector<DnnlArgument> inputs = {{DNNL_ARG_SRC, image_layout, image}, weights};
  if (epilogue.bias) inputs.push_back({DNNL_ARG_BIAS, bias, epilogue.bias});
  if (epilogue.addend)
    inputs.push_back({DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1, result_layout, epilogue.addend});
  emit(inputs,
       {DNNL_ARG_DST, result_layout, epilogue.nodes.empty() ? result : epilogue.nodes.back()->output(0)});
}

}  // namespace

void lower_convolution(const NodePtr& node, const Epilogue& epilogue, Lowering& lowering) {
  if (lowering.region().winograd && lower_by_winograd(node, epilogue, lowering)) return;
  if (lower_as_product(node, epilogue, lowering)) return;
  lower_directly(*node->op_as<Convolution>(), node->inputs, node->output(0), {node}, epilogue, lowering);
}

// For the kernel's gradient, oneDNN sorts each row of the image by its column's remainder under the stride
// (jit_trans_iw_ic_t). It writes nothing for a remainder that no column has, not even the padding's zeros,
// and then sums whatever the scratch memory held. That takes an image narrower than the stride; the rule
// leaves a margin, on both axes.
bool suits_bfloat16_kernels(const Node& product) {
  const auto* op = product.op_as<Convolution>();
  if (op == nullptr || op->computes() != Convolution::kernel) return true;
  const Window& w = op->window;
  return std::ranges::all_of(std::array{0, 1}, [&](int axis) {
    return w.strides[axis] == 1 || w.image[axis] >= 2 * w.strides[axis];
  });
}

void lower_bfloat16_convolution(const Bfloat16Product& bfloat16, Lowering& lowering) {
  lower_directly(*bfloat16.product->op_as<Convolution>(), bfloat16.inputs, bfloat16.output, bfloat16.nodes,
                 {}, lowering);
}

}  // namespace lockstep::detail::inline libaccel::cpu
