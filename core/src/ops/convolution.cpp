#include <algorithm>

#include "lockstep/detail/ops/products.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

using Role = Convolution::Role;

template <Role Computed>
struct ConvolutionOf final : OpOf<ConvolutionOf<Computed>, Convolution> {
  static constexpr std::string_view kName =
      std::array{"conv2d_transpose", "conv2d_kernel_gradient", "conv2d"}[Computed];
  static void fields(auto& op, const auto& visit) {
    Window::fields(op.window, visit);
    visit("groups", op.groups);
  }
  Role computes() const override { return Computed; }
  OpPtr with_window(const Window& other) const override {
    const auto op = std::make_shared<ConvolutionOf>(*this);
    op->window = other;
    return op;
  }
};

template <Role Computed>
Tensor convolve(const Window& window, std::int64_t groups, const Tensor& first, const Tensor& second) {
  ConvolutionOf<Computed> op;
  op.window = window;
  op.groups = groups;
  return apply_one(std::move(op), {first, second});
}

Size2d size_of_kernel(const Tensor& kernel) {
  if (kernel.rank() != 4) reject("expected a kernel with 4 axes, found ", kernel.shape());
  return {kernel.dim(0).size(), kernel.dim(1).size()};
}

}  // namespace

void register_convolutions(OpRegistry& registry) {
  registry.add<ConvolutionOf<Role::result>, ConvolutionOf<Role::image>, ConvolutionOf<Role::kernel>>();
}

Types Convolution::infer(const Types& inputs) const {
  require_floating(inputs[0]);
  require_same_dtype(inputs);
  const auto dim = [&](Role role, int axis) { return pick(role, inputs, inputs[0]).shape.at(axis); };
  const Dim rows = dim(computes() == image ? result : image, 0);
  if (groups < 1) reject("expected groups of 1 or more, found ", groups);
  const std::int64_t in = computes() == image ? dim(kernel, 2).size() * groups : dim(image, 3).size();
  const std::int64_t out = (computes() == result ? dim(kernel, 3) : dim(result, 3)).size();
  if (in % groups != 0 || out % groups != 0)
    reject("cannot split ", in, " and ", out, " channels into ", groups, " groups");
  const std::array<Shape, 3> shapes = {Shape{rows, window.image.at(0), window.image.at(1), in},
                                       Shape{window.kernel.at(0), window.kernel.at(1), in / groups, out},
                                       Shape{rows, window.result.at(0), window.result.at(1), out}};
  const TensorType output{inputs[0].dtype, shapes[computes()]};
  for (const Role role : {image, kernel, result}) {
    if (pick(role, inputs, output).shape != shapes[role]) {
      reject("the channels of ", inputs[0].shape, " and ", inputs[1].shape, " do not match");
    }
  }
  return {output};
}

Tensors Convolution::gradient(const Backward& b) const {
  const auto operand = [&](Role role) { return pick(role, b.inputs, b.dy()); };
  Tensors results;
  if (computes() != image)
    results.push_back(convolve<image>(window, groups, operand(kernel), operand(result)));
  if (computes() != kernel)
    results.push_back(convolve<kernel>(window, groups, operand(image), operand(result)));
  if (computes() != result)
    results.push_back(convolve<result>(window, groups, operand(image), operand(kernel)));
  return results;
}

BatchRule Convolution::batch_rule(const Node& /*node*/) const {
  return computes() == kernel ? BatchRule::partial_sum : BatchRule::rowwise;
}

void Convolution::evaluate(const KernelArgs& args) const {
  const auto operand = [&](Role role) { return pick(role, args.inputs, args.outputs[0]); };
  const std::int64_t in = operand(kernel).dims[2];
  const std::int64_t out = operand(kernel).dims[3];
  const int first = computes() == image ? kernel : image;
  const int second = computes() == result ? kernel : result;
  std::vector<double> totals(args.outputs[0].size());
  window.for_each_tap(operand(image).dims[0], [&](std::int64_t from, std::int64_t tap, std::int64_t to) {
    for (std::int64_t i = 0; i < in; ++i) {
      for (std::int64_t o = 0; o < out; ++o) {
        const std::array at = {(from * groups + o / (out / groups)) * in + i, (tap * in + i) * out + o,
                               to * out + o};
        totals[at[computes()]] += args.inputs[0].get(at[first]) * args.inputs[1].get(at[second]);
      }
    }
  });
  for (std::int64_t index = 0; index < std::ssize(totals); ++index) args.outputs[0].set(index, totals[index]);
}

double Convolution::flops(const Node& node) const {
  const Types inputs = types_of(node.inputs);
  const TensorType weights = pick(kernel, inputs, node.types[0]);
  return 2 * elements(pick(result, inputs, node.types[0])) * elements(weights) /
         static_cast<double>(std::max<std::int64_t>(weights.shape[3].size(), 1));
}

}  // namespace detail::inline libcore

Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  const detail::Window window = detail::check_operands("conv2d", {x, kernel}, [&] {
    if (options.output_padding) detail::reject("only a transposed convolution has an output_padding");
    return detail::Window::over(x.shape(), detail::size_of_kernel(kernel), options);
  });
  return detail::convolve<detail::Role::result>(window, options.groups, x, kernel);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  const detail::Window window = detail::check_operands("conv2d_transpose", {x, kernel}, [&] {
    return detail::Window::for_results(x.shape(), detail::size_of_kernel(kernel), options);
  });
  return detail::convolve<detail::Role::image>(window, options.groups, kernel, x);
}

}  // namespace lockstep
