#include "lockstep/detail/ops/pooling.h"

#include "cuda/steps/steps.h"

namespace lockstep::detail::inline libaccel::cuda {

std::string text_of(const Window& window) {
  const auto axis = [&](int at) {
    return join(Dims{window.image[at], window.kernel[at], window.result[at], window.strides[at],
                     window.dilations[at], window.padding[at]});
  };
  return cat("Window{{", axis(0), "}, {", axis(1), "}}");
}

void pooling(StepBuilder& step, const StoredProduct& stored) {
  const MaxPoolOp& op = *stored.product->op_as<MaxPoolOp>();
  const Tensor &images = stored.inputs[0], &values = stored.inputs[1], &output = stored.outputs[0];
  const std::int64_t channels = images.dim(3).size(), width = pack_width(channels, size_of(images.dtype()));
  const auto launch = [&](std::string_view function, const Tensor& over, const auto&... tensors) {
    step.for_each(elements_of(over) / width,
                  Code().call(cat(function, '<', width, ", ", type_name(stored.product->types[0].dtype), '>'),
                              tensors..., text_of(op.window), channels));
  };
  if (op.pools())
    return launch("max_pool2d", output, step.read(images), step.read(values), step.write(output));
  const Argument taps =
      step.scratch(element_count(op.window.kernel) <= 256 ? DType::uint8 : DType::int32, elements_of(values));
  launch("find_peaks", values, step.read(images), taps);
  launch("max_unpool2d", output, taps, step.read(values), step.write(output));
}

}  // namespace lockstep::detail::inline libaccel::cuda
