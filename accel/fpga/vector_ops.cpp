// The nodes that run on the vector unit.

#include "fpga/routine.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel::fpga {
namespace {

std::optional<Opcode> opcode_of(const Op& op) {
  if (op.primitive() == Primitive::add) return Opcode::add;
  if (op.primitive() == Primitive::subtract) return Opcode::subtract;
  if (op.primitive() == Primitive::multiply) return Opcode::multiply;
  if (op.name() == "leaky_relu") return Opcode::leaky_relu;
  if (op.name() == "leaky_relu_gradient") return Opcode::leaky_relu_gradient;
  return std::nullopt;
}

std::optional<Routine> elementwise_routine(const Node& node, Opcode opcode) {
  const Dims dims = dims_of(node.types[0].shape);
  const auto strides_of = [&](const Shape& shape) { return broadcast_strides(dims_of(shape), dims.size()); };
  const Strides a = strides_of(node.inputs.front().shape());
  const Strides b = strides_of(node.inputs.back().shape());
  const Strides c = strides_of(node.types[0].shape);
  std::vector<Axis> axes;
  axes.reserve(dims.size());
  for (std::size_t axis = 0; axis < dims.size(); ++axis)
    axes.push_back({dims[axis], {a[axis], b[axis], c[axis]}});

  double slope = 0;
  if (!node.op->primitive()) node.op->attributes().get("slope", slope);
  Routine routine;
  routine.in_place = true;
  const Routine::Locations locations = {{{Slot::first_input}, {Slot::second_input}, {Slot::output}}};
  if (!routine.add_loops(opcode, std::move(axes), locations, static_cast<float>(slope))) return std::nullopt;
  return routine;
}

/// A sum over neighbouring axes before the last, as a bias's gradient is.
std::optional<Routine> sum_routine(const Node& node, const Axes& axes) {
  if (axes.empty() || axes.back() - axes.front() >= std::ssize(axes) ||
      axes.back() == node.inputs[0].rank() - 1)
    return std::nullopt;
  const auto [outer, extent, inner] =
      split_around(dims_of(node.inputs[0].shape()), axes.front(), std::ssize(axes));
  Routine routine;
  routine.add({.opcode = Opcode::sum,
               .n = to_uint32(inner),
               .k = to_uint32(extent),
               .repeats = {to_uint32(outer), 1},
               .b = {.stride = to_uint32(inner), .repeat_strides = {to_uint32(extent * inner)}},
               .c = {.repeat_strides = {to_uint32(inner)}}},
              {{{}, {Slot::first_input}, {Slot::output}}});
  return routine;
}

}  // namespace

std::optional<Routine> vector_routine(const Node& node) {
  if (const std::optional<Opcode> opcode = opcode_of(*node.op)) return elementwise_routine(node, *opcode);
  const auto* reduction = node.op_as<Reduction>();
  if (reduction != nullptr && reduction->combiner() == Combiner::sum)
    return sum_routine(node, reduction->axes);
  return std::nullopt;
}

}  // namespace lockstep::detail::inline libaccel::fpga
