// ONNX's images are channels-first. Runtimes cancel the transposes between neighbouring layers.

#include <algorithm>

#include "lockstep/detail/ops/pooling.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/text.h"
#include "onnx/rules.h"

namespace lockstep::detail::inline libinterop::onnx {
namespace {

Value permuted(const NodeContext& s, const Value& value, Axes order) {
  return s.out.op("Transpose", {value}, {{"perm", std::move(order)}});
}
Value channels_first(const NodeContext& s, const Value& images) { return permuted(s, images, {0, 3, 1, 2}); }
Value channels_last(const NodeContext& s, const Value& images) { return permuted(s, images, {0, 2, 3, 1}); }
Value weights(const NodeContext& s, const Value& kernel) { return permuted(s, kernel, {3, 2, 0, 1}); }

/// How far the last window reaches past the image; negative if it stops short.
std::int64_t overhang(const Window& window, int axis) {
  return window.covered(axis) - window.padding[axis] - window.image[axis];
}

std::vector<Attribute> attributes_of(const Window& window) {
  Dims pads = window.padding;
  for (const int axis : {0, 1}) pads.push_back(std::max<std::int64_t>(overhang(window, axis), 0));
  return {{"kernel_shape", window.kernel},
          {"strides", window.strides},
          {"dilations", window.dilations},
          {"pads", pads}};
}

std::vector<Attribute> attributes_of(const Convolution& op) {
  std::vector<Attribute> attributes = attributes_of(op.window);
  attributes.push_back({"group", op.groups});
  return attributes;
}

}  // namespace

Value convolution(const NodeContext& context) {
  const Values operands = {channels_first(context, context.x[0]), weights(context, context.x[1])};
  return channels_last(context,
                       context.out.op("Conv", operands, attributes_of(*context.node.op_as<Convolution>())));
}

Value transposed_convolution(const NodeContext& context) {
  const Convolution& op = *context.node.op_as<Convolution>();
  Dims uncovered;
  for (const int axis : {0, 1}) uncovered.push_back(std::max<std::int64_t>(-overhang(op.window, axis), 0));
  std::vector<Attribute> attributes = attributes_of(op);
  attributes.push_back({"output_padding", uncovered});
  const Values operands = {channels_first(context, context.x[1]), weights(context, context.x[0])};
  return channels_last(context, context.out.op("ConvTranspose", operands, attributes));
}

Value max_pooling(const NodeContext& context) {
  if (context.x[0] != context.x[1]) reject("ONNX cannot express a derivative of max pooling");
  const Window& window = context.node.op_as<MaxPoolOp>()->window;
  return channels_last(
      context, context.out.op("MaxPool", {channels_first(context, context.x[0])}, attributes_of(window)));
}

}  // namespace lockstep::detail::inline libinterop::onnx
