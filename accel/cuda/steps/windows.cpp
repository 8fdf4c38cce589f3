#include <algorithm>

#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/pooling.h"
#include "lockstep/detail/ops/products.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

using Role = Convolution::Role;
using Pair = std::array<std::int64_t, 2>;

std::string text_of(const Window& window) {
  const auto axis = [&](int at) {
    return join(Dims{window.image[at], window.kernel[at], window.result[at], window.strides[at],
                     window.dilations[at], window.padding[at]});
  };
  return cat("Window{{", axis(0), "}, {", axis(1), "}}");
}

/// Few cuDNN engines accept asymmetric padding, so the difference becomes part of a larger image.
struct EvenPadding {
  Pair image{}, padding{};
  Pair corner{};  ///< of the real image in the larger one

  explicit EvenPadding(const Window& window) {
    for (const int axis : {0, 1}) {
      const std::int64_t before = window.padding[axis];
      // Negative if the last window ends inside the image. Up to stride - 1 more gives the same result.
      const std::int64_t least_after = window.covered(axis) - window.image[axis] - before;
      const std::int64_t after = std::clamp(before, least_after, least_after + window.strides[axis] - 1);
      padding[axis] = std::min(before, after);
      corner[axis] = before - padding[axis];
      image[axis] = window.image[axis] + before + after - 2 * padding[axis];
    }
  }
};

class ConvolutionWriter {
 public:
  explicit ConvolutionWriter(StepBuilder& step)
      : step_(step), node_(step.node()), op_(*node_.op_as<Convolution>()), even_(op_.window) {}

  ConvolutionProblem problem(bool winograd) const {
    const Dims image = dims(Role::image), kernel = dims(Role::kernel), result = dims(Role::result);
    const Window& window = op_.window;
    return {.dims = {{{image[0], even_.image[0], even_.image[1], image[3]},
                      {kernel[3], kernel[0], kernel[1], kernel[2]},
                      {result[0], result[1], result[2], result[3]}}},
            .computes = op_.computes(),
            .padding = even_.padding,
            .strides = {window.strides[0], window.strides[1]},
            .dilations = {window.dilations[0], window.dilations[1]},
            .dtype = node_.types[0].dtype,
            .tf32 = step_.device().tf32(),
            .winograd = winograd};
  }

  void call_cudnn(const Device::PlanPtr& plan, const std::function<Tensor(const Tensor&)>& in_cudnn_layout) {
    const DType dtype = node_.types[0].dtype;
    const Dims image = dims(Role::image);
    const Pair real = {image[1], image[2]};
    const bool enlarged = even_.image != real, writes_kernel = op_.computes() == Role::kernel;
    const Argument framed = enlarged
                                ? step_.scratch(dtype, image[0] * even_.image[0] * even_.image[1] * image[3])
                                : argument(Role::image);
    const Argument weights = writes_kernel ? step_.scratch(dtype, elements_of(tensor(Role::kernel)))
                                           : step_.read(in_cudnn_layout(tensor(Role::kernel)));
    const auto workspace = static_cast<std::int64_t>(plan->workspace_bytes());

    if (enlarged && op_.computes() != Role::image)
      reframe(argument(Role::image), real, framed, even_.image, 1);
    step_.add(
        std::make_shared<Task>([plan](Gpu& /*gpu*/, std::span<const Word> words, StreamId /*stream_id*/) {
          plan->run({address(words[0]), address(words[1]), address(words[2])}, address(words[3]));
        }),
        {framed, weights, argument(Role::result),
         workspace > 0 ? step_.scratch(DType::uint8, workspace) : number(0)});
    if (enlarged && op_.computes() == Role::image)
      reframe(framed, even_.image, argument(Role::image), real, -1);
    if (writes_kernel) {
      const std::int64_t outputs = dims(Role::kernel)[3];
      transpose_matrix(step_, weights, step_.output(), outputs, elements_of(tensor(Role::kernel)) / outputs);
    }
  }

  void compute_directly() {
    const Dims kernel = dims(Role::kernel);
    const std::string geometry = cat(text_of(op_.window), ", Channels{",
                                     join(Dims{op_.groups, kernel[2], kernel[3] / op_.groups}), '}');
    Code code;
    const std::string examples =
        op_.computes() == Role::kernel ? code.text(", ", number(dims(Role::image)[0])) : "";
    code.call(node_.op->name(), step_.input(0), step_.input(1), step_.output(), geometry + examples);
    step_.for_each(elements_of(node_.output(0)), std::move(code));
  }

 private:
  Tensor tensor(Role role) const { return op_.pick(role, node_.inputs, node_.output(0)); }
  Dims dims(Role role) const { return dims_of(tensor(role).shape()); }
  Argument argument(Role role) { return role == op_.computes() ? step_.output() : step_.read(tensor(role)); }

  void reframe(const Argument& from, Pair old, const Argument& to, Pair frame, int direction) {
    const Dims image = dims(Role::image);
    step_.for_each(
        image[0] * frame[0] * frame[1] * image[3],
        Code().call("reframe", from, to, cat("Frame{", join(old), '}'), cat("Frame{", join(frame), '}'),
                    direction * even_.corner[0], direction * even_.corner[1], image[3]));
  }

  StepBuilder& step_;
  const Node& node_;
  const Convolution& op_;
  EvenPadding even_;
};

}  // namespace

void pooling(StepBuilder& step) {
  const Node& node = step.node();
  step.for_each(elements_of(node.output(0)),
                Code().call(node.op->name(), step.input(0), step.input(1), step.output(),
                            text_of(node.op_as<MaxPoolOp>()->window), node.inputs[0].dim(3).size()));
}

void convolution(StepBuilder& step, bool winograd,
                 const std::function<Tensor(const Tensor&)>& in_cudnn_layout) {
  const Node& node = step.node();
  if (elements_of(node.inputs[0]) == 0 || elements_of(node.inputs[1]) == 0 ||
      elements_of(node.output(0)) == 0)
    return fill(step, node.output(0));
  ConvolutionWriter writer(step);
  const std::optional<Device::PlanPtr> plan = step.device().plan(writer.problem(winograd));
  if (plan && *plan) {
    step.describe((*plan)->engine());
    return writer.call_cudnn(*plan, in_cudnn_layout);
  }
  step.describe(plan ? "generated and slow: cuDNN has no repeatable engine"
                     : "cuDNN, which is not here to plan it");
  writer.compute_directly();
}

}  // namespace lockstep::detail::inline libaccel::cuda
