#include "cuda/steps/convolution.h"

#include <algorithm>

#include "cuda/steps/loop_groups.h"
#include "cuda/steps/steps.h"
#include "lockstep/detail/log.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Role = Convolution::Role;
using Pair = ConvolutionProblem::Pair;

/// The image and the padding that cuDNN is given. Without tensor cores few engines accept uneven padding, so
/// there the difference becomes part of a larger image.
struct Framing {
  Pair image{}, before{}, after{};
  Pair corner{};  ///< of the real image in the larger one

  Framing(const Window& window, bool even) {
    for (const int axis : {0, 1}) {
      const std::int64_t first = window.padding[axis];
      // Negative if the last window ends inside the image. Up to stride - 1 more gives the same result.
      const std::int64_t least = window.covered(axis) - window.image[axis] - first;
      const std::int64_t last = std::clamp(first, least, least + window.strides[axis] - 1);
      const bool moves = even || last < 0;
      before[axis] = moves ? std::min(first, last) : first;
      after[axis] = moves ? before[axis] : last;
      corner[axis] = first - before[axis];
      image[axis] = window.image[axis] + first + last - before[axis] - after[axis];
    }
  }
};

/// One convolution's three tensors, as they are stored.
class Operands {
 public:
  explicit Operands(const StoredProduct& stored)
      : stored_(stored), op_(*stored.product->op_as<Convolution>()) {}

  const Convolution& op() const { return op_; }
  Tensor operator[](Role role) const { return op_.pick(role, stored_.inputs, stored_.outputs[0]); }
  Dims dims(Role role) const { return dims_of((*this)[role].shape()); }
  DType dtype() const { return stored_.inputs[0].dtype(); }
  bool is_empty() const {
    return std::ranges::count(stored_.inputs, 0, elements_of) > 0 || elements_of(stored_.outputs[0]) == 0;
  }
  bool in_tf32() const { return cuda::in_tf32(stored_); }

  ConvolutionProblem problem(const Framing& framing, bool winograd) const {
    const Dims image = dims(Role::image), kernel = dims(Role::kernel), result = dims(Role::result);
    const Window& window = op_.window;
    return {.dims = {{{image[0], framing.image[0], framing.image[1], image[3]},
                      {kernel[3], kernel[0], kernel[1], kernel[2]},
                      {result[0], result[1], result[2], result[3]}}},
            .computes = op_.computes(),
            .padding_before = framing.before,
            .padding_after = framing.after,
            .strides = {window.strides[0], window.strides[1]},
            .dilations = {window.dilations[0], window.dilations[1]},
            .dtype = dtype(),
            .tf32 = in_tf32(),
            .winograd = winograd && dtype() != DType::bfloat16};
  }

  void multiply(StepBuilder& step) const {
    const std::int64_t outputs = dims(Role::kernel)[3];
    const std::int64_t pixels = elements_of((*this)[Role::result]) / outputs,
                       inputs = elements_of((*this)[Role::kernel]) / outputs;
    const Tensor &a = stored_.inputs[0], &b = stored_.inputs[1];
    switch (op_.computes()) {
      case Role::image:
        return cuda::multiply(step, stored_, {b, a, false, true}, {1, pixels, outputs, inputs});
      case Role::kernel:
        return cuda::multiply(step, stored_, {a, b, true, false}, {1, inputs, pixels, outputs});
      case Role::result:
        return cuda::multiply(step, stored_, {a, b, false, false}, {1, pixels, inputs, outputs});
    }
  }

  void call_cudnn(StepBuilder& step, const Device::PlanPtr& plan, const Framing& framing,
                  const Argument& weights) const {
    const auto argument = [&](Role role) {
      return role == op_.computes() ? step.write((*this)[role]) : step.read((*this)[role]);
    };
    const Dims image = dims(Role::image);
    const Pair real = {image[1], image[2]};
    const auto reframe = [&](const Argument& from, Pair old, const Argument& to, Pair frame, int direction) {
      const std::int64_t width = pack_width(image[3], size_of(dtype()));
      step.for_each(image[0] * frame[0] * frame[1] * image[3] / width,
                    Code().call(cat("reframe<", width, '>'), from, to, cat("Frame{", join(old), '}'),
                                cat("Frame{", join(frame), '}'), direction * framing.corner[0],
                                direction * framing.corner[1], image[3]));
    };
    const bool enlarged = framing.image != real;
    const Argument framed =
        enlarged ? step.scratch(dtype(), image[0] * framing.image[0] * framing.image[1] * image[3])
                 : argument(Role::image);
    if (enlarged && op_.computes() != Role::image)
      reframe(argument(Role::image), real, framed, framing.image, 1);
    step.add(plan, {framed, weights, argument(Role::result)});
    if (enlarged && op_.computes() == Role::image)
      reframe(framed, framing.image, argument(Role::image), real, -1);
  }

  void compute_directly(StepBuilder& step) const {
    const Dims kernel = dims(Role::kernel);
    const std::string geometry = cat(text_of(op_.window), ", Channels{",
                                     join(Dims{op_.groups, kernel[2], kernel[3] / op_.groups}), '}');
    Code code;
    const std::string examples =
        op_.computes() == Role::kernel ? code.text(", ", number(dims(Role::image)[0])) : "";
    code.call(op_.name(), step.read(stored_.inputs[0]), step.read(stored_.inputs[1]),
              step.write(stored_.outputs[0]), geometry + examples);
    step.for_each(elements_of(stored_.outputs[0]), std::move(code));
  }

 private:
  const StoredProduct& stored_;
  const Convolution& op_;
};

}  // namespace

bool is_matrix_product(const Node& convolution) {
  const Convolution& op = *convolution.op_as<Convolution>();
  const Window& window = op.window;
  const Dims one = {1, 1};
  const bool by_pixel = window.kernel == one && window.strides == one && window.result == window.image;
  const bool by_image = window.kernel == window.image && window.dilations == one && window.result == one;
  return op.groups == 1 && window.padding == Dims{0, 0} && (by_pixel || by_image);
}

ConvolutionWriter::ConvolutionWriter(Device& device, const Region& region, std::vector<Draft>& drafts)
    : device_(device), region_(region), drafts_(drafts) {}

void ConvolutionWriter::write(const StoredProduct& stored) {
  const Operands operands(stored);
  StepBuilder step(device_, cat(operands.op().name()), stored.nodes);
  if (operands.is_empty() || is_matrix_product(*stored.product)) {
    operands.is_empty() ? fill(step, stored.outputs[0]) : operands.multiply(step);
    return drafts_.push_back(step.draft());
  }
  Framing framing(operands.op().window, operands.dtype() != DType::bfloat16 && !operands.in_tf32());
  std::optional<Device::PlanPtr> plan = device_.plan(operands.problem(framing, region_.winograd));
  if (plan && (!*plan || (framing.before != framing.after && !(*plan)->uses_tensor_cores()))) {
    framing = Framing(operands.op().window, true);
    plan = device_.plan(operands.problem(framing, region_.winograd));
  }
  if (!plan || !*plan) {
    step.describe(plan ? "generated and slow: cuDNN has no repeatable engine"
                       : "cuDNN, which is not here to plan it");
    if (device_.queue() != nullptr && slow_.insert(operands.dims(Role::kernel)).second)
      warn("cuDNN has no repeatable engine for a convolution of ", operands.dims(Role::image), " by ",
           operands.dims(Role::kernel), ", so a slow kernel computes it");
    operands.compute_directly(step);
    return drafts_.push_back(step.draft());
  }

  step.describe((*plan)->engine());
  const Tensor weights = operands[Role::kernel];
  if (operands.op().computes() != Role::kernel) {
    operands.call_cudnn(step, *plan, framing, step.read(in_cudnn_layout(weights)));
    return drafts_.push_back(step.draft());
  }
  const Tensor gradient = private_buffer({operands.dtype(), weights.shape()});
  operands.call_cudnn(step, *plan, framing, step.write(gradient));
  drafts_.push_back(step.draft());
  // Until the optimizer needs it, when all such steps can share a launch.
  drafts_.emplace_back(transposition(gradient, weights, weights.dim(3).size())).may_wait = true;
}

Tensor ConvolutionWriter::in_cudnn_layout(const Tensor& weights) {
  Tensor& transposed = layouts_[weights];
  if (transposed) return transposed;
  transposed = private_buffer(type_of(weights));
  // It can round the weights too, if they are stored in float32 anyway.
  Tensor source = weights;
  if (const Node& maker = Node::of(weights);
      maker.op->primitive() == Primitive::copy && maker.inputs[0].shape() == weights.shape()) {
    const Tensor& wide = maker.inputs[0];
    const bool is_made_here = std::ranges::count(region_.nodes, &maker, &NodePtr::get) > 0;
    if (is_made_here && (Node::of(wide).op->kind() == OpKind::leaf || region_.exported.contains(wide)))
      source = wide;
  }
  drafts_.push_back(transposition(source, transposed, elements_of(weights) / weights.dim(3).size()));
  return transposed;
}

Draft ConvolutionWriter::transposition(const Tensor& from, const Tensor& to, std::int64_t rows) {
  StepBuilder step(device_, "weights_layout", {});
  transpose_matrix(step, step.read(from), step.write(to), rows, elements_of(from) / rows);
  return step.draft();
}

}  // namespace lockstep::detail::inline libaccel::cuda
