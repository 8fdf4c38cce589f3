// The ops that work on the lines along one axis.

#include "cuda/steps/steps.h"
#include "lockstep/detail/attributes.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

const char* flag(const StepBuilder& step, std::string_view name) {
  bool value = false;
  step.node().op->attributes().get(name, value);
  return value ? "true" : "false";
}

AxisSplit lines_of(const StepBuilder& step, const Tensor& tensor) {
  return split_of(tensor, axis_of(step.node()));
}

/// Code that defines `ids`, for tensors whose other axes are those of `values`.
Code with_line_ids(StepBuilder& step, int input, const AxisSplit& values) {
  const AxisSplit ids = lines_of(step, step.node().inputs[input]);
  return Code().line("const LineIds ids{", step.input(input), ", ",
                     ids.outer == 1 ? 0 : ids.extent * ids.inner, ", ", ids.inner, ", ", values.extent, ", ",
                     bad_id_report(), "};");
}

}  // namespace

void take_along_axis(StepBuilder& step) {
  const Node& node = step.node();
  const AxisSplit x = lines_of(step, node.inputs[0]);
  step.for_each(elements_of(node.output(0)), with_line_ids(step, 1, x)
                                                 .call("take_along", step.input(0), "ids", step.output(),
                                                       lines_of(step, node.output(0)).extent, x.inner));
}

void scatter_along_axis(StepBuilder& step) {
  const Node& node = step.node();
  const AxisSplit result = lines_of(step, node.output(0));
  fill(step, node.output(0));
  step.for_each(result.outer * result.inner,
                with_line_ids(step, 0, result)
                    .call("scatter_along", "ids", step.input(1), step.output(),
                          lines_of(step, node.inputs[1]).extent, result.inner, flag(step, "largest")));
}

void argsort(StepBuilder& step) {
  const AxisSplit x = lines_of(step, step.node().inputs[0]);
  step.for_each(x.outer * x.inner,
                Code().call("argsort", step.input(0), step.output(), x.extent,
                            lines_of(step, step.node().output(0)).extent, x.inner, flag(step, "descending")));
}

void cumsum(StepBuilder& step) {
  const AxisSplit x = lines_of(step, step.node().inputs[0]);
  step.for_each(x.outer * x.inner, Code().call("cumsum", step.input(0), step.output(), x.extent, x.inner,
                                               flag(step, "reverse")));
}

}  // namespace lockstep::detail::inline libaccel::cuda
