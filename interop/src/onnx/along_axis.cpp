// The ops that work on the lines along one axis.

#include <algorithm>

#include "onnx/rules.h"

namespace lockstep::detail::inline libinterop::onnx {

Value take_along(const NodeContext& context) {
  Writer& out = context.out;
  const std::int64_t axis = context.get("axis");
  Shape others = context.node.inputs[1].shape();
  others[axis] = 1;
  if (std::ranges::count(others, Dim(1)) == std::ssize(others))
    return out.op("Gather", {context.x[0], out.op("Reshape", {context.x[1], out.integers({-1})})},
                  {{"axis", axis}});
  const Value ids = out.op("Expand", {context.x[1], out.sizes(context.result().shape)});
  return out.op("GatherElements", {context.x[0], ids}, {{"axis", axis}});
}

Value scatter_along(const NodeContext& context) {
  Writer& out = context.out;
  const Value zeros =
      out.op("Expand", {out.scalar(0, context.result().dtype), out.sizes(context.result().shape)});
  const Value ids = out.op("Expand", {context.x[0], out.sizes(context.node.inputs[1].shape())});
  const std::string reduction = context.get<bool>("largest") ? "max" : "add";
  return out.op("ScatterElements", {zeros, ids, context.x[1]},
                {{"axis", context.get("axis")}, {"reduction", reduction}});
}

Value sorted_positions(const NodeContext& context) {
  const Values inputs = {context.x[0], context.out.sizes({context.get<Dim>("count")})};
  return context.out.op("TopK", 2, inputs,
                        {{"axis", context.get("axis")}, {"largest", context.get("descending")}})[1];
}

Value running_sum(const NodeContext& context) {
  const Value axis = context.out.scalar(static_cast<double>(context.get("axis")));
  return context.out.op("CumSum", {context.x[0], axis}, {{"reverse", context.get("reverse")}});
}

}  // namespace lockstep::detail::inline libinterop::onnx
