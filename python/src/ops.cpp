// The ops, with the names and arguments of lockstep/ops.h.
#include <algorithm>
#include <numeric>

#include "bindings.h"
#include "callbacks.h"
#include "lockstep/debugging.h"
#include "lockstep/error.h"
#include "lockstep/gradients.h"
#include "lockstep/op_library.h"
#include "lockstep/scan.h"
#include "operands.h"

namespace lockstep::python {
namespace {

using namespace nb::literals;
using std::int64_t;
using OneOrMore = std::variant<int64_t, Axes>;

Axes list_of(const OneOrMore& given) {
  return std::holds_alternative<Axes>(given) ? std::get<Axes>(given) : Axes{std::get<int64_t>(given)};
}

Size2d size_2d(const OneOrMore& given) {
  const Axes sizes = list_of(given);
  if (sizes.empty() || sizes.size() > 2) throw InputError("expected one size, or a height and a width");
  return {sizes.front(), sizes.back()};
}

/// `words` are in the order of the enumerators.
template <class Enum>
Enum chosen(const std::string& word, std::initializer_list<const char*> words) {
  const auto* found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<Enum>(found - words.begin());
  std::string message = "found '" + word + "', expected one of:";
  for (const char* known : words) (message += ' ') += known;
  throw InputError(message);
}

Padding padding_named(const std::string& word) { return chosen<Padding>(word, {"valid", "same", "causal"}); }

void bind_elementwise(nb::module_& ops) {
  using Unary = Tensor (*)(const Tensor&);
  for (const auto& [name, op] :
       std::initializer_list<std::pair<const char*, Unary>>{{"abs", abs},
                                                            {"sign", sign},
                                                            {"floor", floor},
                                                            {"ceil", ceil},
                                                            {"round", round},
                                                            {"square", square},
                                                            {"sqrt", sqrt},
                                                            {"rsqrt", rsqrt},
                                                            {"exp", exp},
                                                            {"log", log},
                                                            {"log1p", log1p},
                                                            {"tanh", tanh},
                                                            {"erf", erf},
                                                            {"sin", sin},
                                                            {"cos", cos},
                                                            {"isnan", isnan},
                                                            {"isinf", isinf},
                                                            {"isfinite", isfinite},
                                                            {"logical_not", logical_not},
                                                            {"relu", relu},
                                                            {"sigmoid", sigmoid},
                                                            {"softplus", softplus}})
    ops.def(name, op, "x"_a, "Applies to each element.");
  for (const auto& [name, op] :
       std::initializer_list<std::pair<const char*, BinaryOp>>{{"remainder", remainder},
                                                               {"floor_divide", floor_divide},
                                                               {"pow", pow},
                                                               {"maximum", maximum},
                                                               {"minimum", minimum},
                                                               {"equal", equal},
                                                               {"not_equal", not_equal},
                                                               {"less", less},
                                                               {"less_equal", less_equal},
                                                               {"greater", greater},
                                                               {"greater_equal", greater_equal}})
    ops.def(name, on_operands(op), "a"_a, "b"_a,
            "Applies to each pair of elements, which have one dtype and broadcast as in NumPy.");
  for (const auto& [name, op] :
       {std::pair{"logical_and", logical_and}, {"logical_or", logical_or}, {"logical_xor", logical_xor}})
    ops.def(name, op, "a"_a, "b"_a, "Takes whatever is not 0 as true.");
  ops.def(
         "clip",
         [](const Tensor& x, const TensorOrNumber& low, const TensorOrNumber& high) {
           return clip(x, operand(low), operand(high));
         },
         "x"_a, "low"_a, "high"_a, "Brings x into [low, high].")
      .def(
          "where",
          [](const Tensor& condition, const TensorOrNumber& a, const TensorOrNumber& b) {
            return select(condition, operand(a), operand(b));
          },
          "condition"_a, "if_true"_a, "if_false"_a, "Picks each element by the condition.")
      .def(
          "cast", [](const Tensor& x, DType dtype) { return cast(x, dtype); }, "x"_a, "dtype"_a,
          "A conversion to integers rounds towards zero.")
      .def("stop_gradient", stop_gradient, "x"_a, "Returns x, through which no gradient flows.")
      .def(
          "leaky_relu", [](const Tensor& x, double slope) { return leaky_relu(x, slope); }, "x"_a,
          "negative_slope"_a = 0.2, "Scales what is below 0.")
      .def("softmax", softmax, "x"_a, "axis"_a = -1, "Probabilities from logits.")
      .def("log_softmax", log_softmax, "x"_a, "axis"_a = -1, "Their logarithms.");
}

void bind_reductions(nb::module_& ops) {
  using Reduction = Tensor (*)(const Tensor&, const Axes&, bool);
  for (const auto& [name, op] : std::initializer_list<std::pair<const char*, Reduction>>{
           {"sum", sum}, {"mean", mean}, {"max", max}, {"min", min}, {"any", any}, {"all", all}}) {
    ops.def(
        name,
        [op](const Tensor& x, const std::optional<OneOrMore>& axis, bool keepdims) {
          Axes every(x.rank());
          std::iota(every.begin(), every.end(), 0);
          return op(x, axis ? list_of(*axis) : every, keepdims);
        },
        "x"_a, "axis"_a = nb::none(), "keepdims"_a = false,
        "Reduces these axes, or all. The batch axis covers the rows of all ranks.");
  }
  ops.def("argmax", argmax, "x"_a, "axis"_a = -1, "The first index of the largest element.")
      .def("argmin", argmin, "x"_a, "axis"_a = -1, "The first index of the least element.")
      .def("cumsum", cumsum, "x"_a, "axis"_a, "reverse"_a = false, "The running sum.")
      .def("row_group_mean", row_group_mean, "x"_a, "size"_a,
           "Replaces each row by the mean of its group of consecutive rows.")
      .def(
          "moments",
          [](const Tensor& x, const OneOrMore& axes, bool keepdims) {
            const Moments found = moments(x, list_of(axes), keepdims);
            return std::pair(found.mean, found.variance);
          },
          "x"_a, "axes"_a, "keepdims"_a = false, "The mean and the biased variance.")
      .def("matmul", matmul, "a"_a, "b"_a, "transpose_a"_a = false, "transpose_b"_a = false,
           "The matrix product over the last two axes.")
      .def(
          "einsum",
          [](std::string_view equation, const nb::args& operands) {
            return einsum(equation, nb::cast<Tensors>(operands));
          },
          nb::sig("def einsum(equation: str, *operands: lockstep._core.Tensor) -> lockstep._core.Tensor"),
          "A sum of products in NumPy's notation.");
}

void bind_shapes(nb::module_& ops) {
  ops.def("reshape", reshape, "x"_a, "shape"_a, "One dimension may be -1.")
      .def("expand_dims", expand_dims, "x"_a, "axis"_a, "Adds an axis of size 1.")
      .def(
          "squeeze",
          [](const Tensor& x, const std::optional<OneOrMore>& axis) {
            return axis ? squeeze(x, list_of(*axis)) : squeeze(x);
          },
          "x"_a, "axis"_a = nb::none(), "Removes these axes of size 1, or all.")
      .def("transpose", transpose, "x"_a, "order"_a, "Reorders the axes.")
      .def("broadcast_to", broadcast_to, "x"_a, "shape"_a, "As in NumPy.")
      .def("tile", tile, "x"_a, "repeats"_a, "Repeats the whole of x along each axis.")
      .def("concat", concat, "parts"_a, "axis"_a, "Joins tensors along an axis.")
      .def("stack", stack, "parts"_a, "axis"_a, "Joins tensors along a new axis.")
      .def("split", split, "x"_a, "count"_a, "axis"_a, "Cuts an axis into equal parts.")
      .def("split_sizes", split_sizes, "x"_a, "sizes"_a, "axis"_a, "Cuts an axis into parts of these sizes.")
      .def(
          "pad",
          [](const Tensor& x, int64_t axis, int64_t before, int64_t after, const std::string& border) {
            return pad(x, axis, before, after,
                       chosen<Border>(border, {"zeros", "edge", "reflect", "symmetric", "wrap"}));
          },
          "x"_a, "axis"_a, "before"_a, "after"_a, "border"_a = "zeros", "Adds cells at both ends of an axis.")
      .def("flip", flip, "x"_a, "axis"_a, "Reverses the order along an axis.")
      .def("roll", roll, "x"_a, "shift"_a, "axis"_a, "Moves the elements, which wrap around.");
}

void bind_indexing(nb::module_& ops) {
  ops.def("gather", gather, "table"_a, "ids"_a, "The rows of the table that the ids name.")
      .def("one_hot", one_hot, "ids"_a, "count"_a, "dtype"_a = DType::float32,
           "Adds a last axis with a one at each id.")
      .def("take_along_axis", take_along_axis, "x"_a, "ids"_a, "axis"_a, "As in NumPy.")
      .def("scatter", scatter, "x"_a, "ids"_a, "updates"_a, "axis"_a,
           "x with the updates at the ids along an axis.")
      .def("scatter_add", scatter_add, "x"_a, "ids"_a, "updates"_a, "axis"_a,
           "x with the updates added there.")
      .def("sort", sort, "x"_a, "axis"_a = -1, "descending"_a = false, "Equal elements keep their order.")
      .def("argsort", argsort, "x"_a, "axis"_a = -1, "descending"_a = false,
           "The positions that would sort x.")
      .def(
          "top_k",
          [](const Tensor& x, int64_t k, int64_t axis) {
            const TopK found = top_k(x, k, axis);
            return std::pair(found.values, found.indices);
          },
          "x"_a, "k"_a, "axis"_a = -1, "The k largest values, and their positions.");
}

void bind_images(nb::module_& ops) {
  for (const auto& [name, op] : {std::pair{"conv2d", conv2d}, {"conv2d_transpose", conv2d_transpose}}) {
    ops.def(
        name,
        [op](const Tensor& x, const Tensor& kernel, const OneOrMore& strides, const std::string& padding,
             const OneOrMore& dilation, int64_t groups) {
          return op(x, kernel, {size_2d(strides), padding_named(padding), size_2d(dilation), groups});
        },
        "x"_a, "kernel"_a, "strides"_a = 1, "padding"_a = "valid", "dilation_rate"_a = 1, "groups"_a = 1,
        "Of images as [batch, height, width, channels].");
  }
  for (const auto& [name, op] : {std::pair{"max_pool2d", max_pool2d}, {"average_pool2d", average_pool2d}}) {
    ops.def(
        name,
        [op](const Tensor& x, const OneOrMore& size, const OneOrMore& strides, const std::string& padding) {
          return op(x, size_2d(size), size_2d(strides), padding_named(padding));
        },
        "x"_a, "size"_a, "strides"_a, "padding"_a = "valid", "Pooling ignores the cells of padding.");
  }
  ops.def(
         "resize",
         [](const Tensor& x, const OneOrMore& size, const std::string& interpolation, bool antialias) {
           return resize(
               x, size_2d(size),
               {chosen<Interpolation>(interpolation, {"nearest", "bilinear", "bicubic"}), antialias});
         },
         "x"_a, "size"_a, "interpolation"_a = "bilinear", "antialias"_a = false,
         "Resizes images as PyTorch's interpolate does.")
      .def("pixel_shuffle", pixel_shuffle, "x"_a, "factor"_a, "Turns channels into blocks of pixels.")
      .def("pixel_unshuffle", pixel_unshuffle, "x"_a, "factor"_a, "Turns blocks of pixels into channels.");
}

Tensor with_gradient(const Tensor& value, const Tensors& inputs, const nb::callable& rule) {
  return custom_gradient(value, inputs, [callback = Callback(rule)](const Tensor& gradient) {
    return callback.call<Tensors>(gradient);
  });
}

std::pair<Tensors, Tensors> scan_with(const Tensors& state, const Tensors& sequences,
                                      const nb::callable& body, bool reverse) {
  const auto step = [callback = Callback(body)](const Tensors& before, const Tensors& slices) {
    const auto [after, outputs] = callback.call<std::pair<Tensors, Tensors>>(before, slices);
    return ScanResult{after, outputs};
  };
  const ScanResult result = scan(state, sequences, step, reverse);
  return {result.state, result.outputs};
}

void bind_others(nb::module_& ops) {
  using Attributes = decltype(PluginOpOptions::attributes);
  ops.def("full", full, "shape"_a, "value"_a, "dtype"_a = DType::float32, "A tensor of one value.")
      .def("arange", nb::overload_cast<Dim, DType>(arange), "count"_a, "dtype"_a = DType::int64,
           "0, 1, ..., count - 1.")
      .def("element_count", nb::overload_cast<const Shape&, DType>(element_count), "shape"_a,
           "dtype"_a = DType::float32, "The product of the dimensions, as a scalar.")
      .def("gradients", gradients, "y"_a, "xs"_a,
           "The gradient of sum(y) by each of xs. It can be differentiated again.")
      .def("custom_gradient", with_gradient, "value"_a, "inputs"_a, "rule"_a,
           "Returns value, whose gradient rule(gradient) hands to the inputs.")
      .def("scan", scan_with, "state"_a, "sequences"_a, "body"_a, "reverse"_a = false,
           "Runs body(state, slices), which returns the lists (state, outputs), over the axis after the "
           "first.")
      .def("print", print, "x"_a, "label"_a, "Returns x, and logs it whenever the model runs.")
      .def("check_numerics", check_numerics, "x"_a, "label"_a,
           "Returns x, and ends a run in which it is not finite.")
      .def("load_op_library", load_op_library, "file"_a, "Makes the ops of a plug-in known.")
      .def(
          "plugin_op",
          [](const std::string& name, const Tensors& inputs, const Attributes& attributes) {
            return plugin_op(name, inputs, {attributes});
          },
          "name"_a, "inputs"_a, "attributes"_a = Attributes(), "Applies an op of a plug-in.");
}

}  // namespace

void bind_ops(nb::module_& module) {
  nb::module_ ops = module.def_submodule("ops");
  for (const auto bind :
       {bind_elementwise, bind_reductions, bind_shapes, bind_indexing, bind_images, bind_others})
    bind(ops);
  // A copy, since Python may change its array before the model runs.
  module.def("constant", [](const Array& value) { return constant(value); }, "value"_a);
}

}  // namespace lockstep::python
