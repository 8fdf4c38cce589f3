#include "onnx/rules.h"

#include <algorithm>
#include <limits>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libinterop::onnx {
namespace {

/// The ops that differ from ONNX's in name alone.
const std::map<std::string_view, const char*>& renamed_ops() {
  static const std::map<std::string_view, const char*> names = {
      {"negate", "Neg"},  {"abs", "Abs"},      {"sqrt", "Sqrt"},       {"exp", "Exp"},
      {"log", "Log"},     {"tanh", "Tanh"},    {"erf", "Erf"},         {"sin", "Sin"},
      {"cos", "Cos"},     {"add", "Add"},      {"subtract", "Sub"},    {"multiply", "Mul"},
      {"divide", "Div"},  {"maximum", "Max"},  {"minimum", "Min"},     {"less", "Less"},
      {"equal", "Equal"}, {"select", "Where"}, {"sigmoid", "Sigmoid"}, {"softplus", "Softplus"},
      {"floor", "Floor"}, {"round", "Round"}};
  return names;
}

Value renamed_op(const NodeContext& s) { return s.out.op(renamed_ops().at(s.node.op->name()), s.x); }
Value same(const NodeContext& s) { return s.x[0]; }

Value converted(const NodeContext& s) {
  const DType from = s.node.inputs[0].dtype();
  const bool saturates = s.result().dtype == DType::uint8 && is_floating(from);
  return s.out.cast(
      saturates ? s.out.op("Clip", {s.x[0], s.out.scalar(0, from), s.out.scalar(255, from)}) : s.x[0],
      s.result().dtype);
}

/// `ids` if all are `valid`, and else an error at run time. ONNX has no assertion, but an index beyond a
/// table is an error, so each id looks up a table of one zero at 0 if it is valid and at 1 if not.
Value asserted(Writer& out, const Value& ids, const Value& valid) {
  const Value zeros = out.op("Gather", {out.integers({0}), out.cast(out.op("Not", {valid}), DType::int64)});
  return out.op("Add", {ids, zeros});
}

Value checked_ids(const NodeContext& s) {
  Writer& out = s.out;
  const DType given = s.node.inputs[0].dtype();
  const Value ids = out.cast(s.x[0], DType::int64);
  const Value count = out.scalar(static_cast<double>(s.get("count")));
  Value valid = out.op("And", {out.op("GreaterOrEqual", {ids, out.scalar(0)}), out.op("Less", {ids, count})});
  if (is_floating(given)) valid = out.op("And", {valid, out.op("Equal", {out.cast(ids, given), s.x[0]})});
  return asserted(out, ids, valid);
}

// ONNX counts a negative id from the end. The ids of a table of fixed size have been checked already.
Value gathered(const NodeContext& s) {
  Writer& out = s.out;
  if (!s.node.inputs[0].dim(0).batched()) return out.op("Gather", s.x);
  const Value ids = out.cast(s.x[1], DType::int64);
  return out.op("Gather", {s.x[0], asserted(out, ids, out.op("GreaterOrEqual", {ids, out.scalar(0)}))});
}

// For real numbers ONNX has only the remainder with the dividend's sign. For integers, 0 would trap.
Value modulo(const NodeContext& s) {
  Writer& out = s.out;
  const DType dtype = s.result().dtype;
  const Value zero = out.scalar(0, dtype);
  if (!is_floating(dtype))
    return out.op("Mod",
                  {s.x[0], out.op("Where", {out.op("Equal", {s.x[1], zero}), out.scalar(1, dtype), s.x[1]})});
  const Value rest = out.op("Mod", s.x, {{"fmod", 1}});
  const Value opposed = out.op("Less", {out.op("Mul", {rest, out.op("Sign", {s.x[1]})}), zero});
  return out.op("Where", {opposed, out.op("Add", {rest, s.x[1]}), rest});
}

// The ratio x / (u - 1) undoes the rounding of u = 1 + x, which would lose a small x.
Value log_of_one_plus(const NodeContext& s) {
  Writer& out = s.out;
  const Value one = out.scalar(1, s.result().dtype);
  const Value sum = out.op("Add", {s.x[0], one});
  const Value plain = out.op("Log", {sum});
  const Value mended = out.op("Mul", {plain, out.op("Div", {s.x[0], out.op("Sub", {sum, one})})});
  return out.op("Where", {out.op("Equal", {sum, one}), s.x[0],
                          out.op("Where", {out.op("Less", {s.x[0], one}), mended, plain})});
}

Value counting_up(Writer& out, Dim count) {
  return out.op("Range", {out.scalar(0), out.op("Squeeze", {out.sizes({count})}), out.scalar(1)});
}

Value leaky_relu(const NodeContext& s) {
  const auto slope = static_cast<float>(s.get<double>("slope"));
  return slope == 0 ? s.out.op("Relu", s.x) : s.out.op("LeakyRelu", s.x, {{"alpha", slope}});
}

// A constant shape, where one will do, lets a runtime infer the shapes after it.
Value reshaped(const NodeContext& s) {
  Shape shape = s.result().shape;
  if (std::ranges::count(shape, Dim(0)) > 0)
    return s.out.op("Reshape", {s.x[0], s.out.sizes(shape)}, {{"allowzero", 1}});
  if (batch_axis_count(shape) == 1) shape[*batch_axis(shape)] = -1;
  return s.out.op("Reshape", {s.x[0], s.out.sizes(shape)});
}

Value sliced(const NodeContext& s) {
  const Dim first = s.get<Dim>("start");
  const Dim length = s.get<Dim>("length");
  const Value start = s.out.sizes({first});
  const Value end = first.batched() || length.batched() ? s.out.op("Add", {start, s.out.sizes({length})})
                                                        : s.out.integers({first.size() + length.size()});
  return s.out.op("Slice", {s.x[0], start, end, s.out.integers({s.get("axis")})});
}

Value padded(const NodeContext& s) {
  const std::int64_t axis = s.get("axis");
  const Tensor& x = s.node.inputs[0];
  if (s.result().shape[axis].batched()) reject("ONNX export cannot pad along the batch");
  Dims pads(2 * x.rank());
  pads[axis] = s.get<Dim>("start").size();
  pads[x.rank() + axis] = s.result().shape[axis].size() - pads[axis] - x.dim(axis).size();
  return s.out.op("Pad", {s.x[0], s.out.integers(pads)});
}

Value flipped(const NodeContext& s) {
  Writer& out = s.out;
  return out.op("Slice",
                {s.x[0], out.integers({-1}), out.integers({std::numeric_limits<std::int64_t>::min()}),
                 out.integers({s.get("axis")}), out.integers({-1})});
}

Value rolled(const NodeContext& s) {
  Writer& out = s.out;
  const Value length = out.op("Squeeze", {out.sizes({s.result().shape[s.get("axis")]})});
  const Value places = out.op("Range", {out.scalar(0), length, out.scalar(1)});
  const Value sources = out.op("Mod", {out.op("Sub", {places, out.integers({s.get("shift")})}), length});
  return out.op("Gather", {s.x[0], sources}, {{"axis", s.get("axis")}});
}

Value reduced(const NodeContext& s, const char* op) {
  return s.out.op(op, {s.x[0], s.out.integers(s.get<Dims>("axes"))}, {{"keepdims", s.get("keep_dims")}});
}

Value counted(const NodeContext& s) {
  const auto shape = s.get<Shape>("shape");
  if (!batch_axis(shape))
    return s.out.scalar(static_cast<double>(element_count(dims_of(shape))), s.result().dtype);
  return s.out.cast(s.out.op("ReduceProd", {s.out.sizes(shape)}, {{"keepdims", 0}}), s.result().dtype);
}

Value product(const NodeContext& s) {
  Axes order = first_axes(s.node.inputs[0].rank());
  std::iter_swap(order.end() - 1, order.end() - 2);
  const auto operand = [&](int index, const char* transposed) {
    return s.get<bool>(transposed) ? s.out.op("Transpose", {s.x[index]}, {{"perm", order}}) : s.x[index];
  };
  return s.out.op("MatMul", {operand(0, "transpose_a"), operand(1, "transpose_b")});
}

// clang-format off
const std::map<std::string_view, Rule>& rules() {
  static const std::map<std::string_view, Rule> table = {
    {"identity", same},
    {"stop_gradient", same},
    {"print", same},
    {"check_numerics", same},
    {"assign", same},
    {"constant", [](const NodeContext& s) { return s.out.constant(s.get<Array>("value")); }},
    {"element_count", counted},
    {"cast", converted},
    {"checked_ids", checked_ids},
    {"gather", gathered},
    {"log1p", log_of_one_plus},
    {"remainder", modulo},
    {"row_numbers", [](const NodeContext& s) { return counting_up(s.out, s.get<Dim>("rows")); }},
    {"take_along_axis", take_along},
    {"scatter_along_axis", scatter_along},
    {"argsort", sorted_positions},
    {"cumsum", running_sum},
    {"leaky_relu", leaky_relu},
    {"softmax", [](const NodeContext& s) { return s.out.op("Softmax", s.x, {{"axis", s.get("axis")}}); }},
    {"log_softmax",
     [](const NodeContext& s) { return s.out.op("LogSoftmax", s.x, {{"axis", s.get("axis")}}); }},
    {"reshape", reshaped},
    {"transpose",
     [](const NodeContext& s) { return s.out.op("Transpose", s.x, {{"perm", s.get<Dims>("order")}}); }},
    {"broadcast",
     [](const NodeContext& s) { return s.out.op("Expand", {s.x[0], s.out.sizes(s.result().shape)}); }},
    {"concat", [](const NodeContext& s) { return s.out.op("Concat", s.x, {{"axis", s.get("axis")}}); }},
    {"slice", sliced},
    {"pad", padded},
    {"flip", flipped},
    {"roll", rolled},
    {"sum", [](const NodeContext& s) { return reduced(s, "ReduceSum"); }},
    {"max", [](const NodeContext& s) { return reduced(s, "ReduceMax"); }},
    {"argmax",
     [](const NodeContext& s) {
       return s.out.op("ArgMax", s.x, {{"axis", s.get("axis")}, {"keepdims", 0}});
     }},
    {"matmul", product},
    {"conv2d", convolution},
    {"conv2d_transpose", transposed_convolution},
    {"max_pool2d", max_pooling},
    {"random", random_draw},
  };
  return table;
}
// clang-format on

}  // namespace

Rule rule_for(std::string_view op) {
  if (renamed_ops().contains(op)) return renamed_op;
  const auto found = rules().find(op);
  return found == rules().end() ? nullptr : found->second;
}

}  // namespace lockstep::detail::inline libinterop::onnx
