// The one table of op cases. A new op needs a row here, from which the tests and the self-test check it.

#include "lockstep/detail/op_cases.h"

#include "lockstep/debugging.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/detail/ops/triangular.h"
#include "lockstep/detail/ops/virtual_batches.h"
#include "lockstep/detail/trace.h"
#include "lockstep/gradients.h"
#include "lockstep/ops.h"
#include "lockstep/scan.h"

namespace lockstep::detail::inline libaccel {
namespace {

using X = const Tensors&;
using Builder = decltype(OpCase::build);
using enum DType;
using enum Padding;
using enum Trait;

constexpr Dim kB = Dim::batch();
constexpr Dim k2B = Dim::batch(2);

InputSpec any(Shape shape) { return {std::move(shape)}; }
InputSpec positive(Shape shape) { return {std::move(shape), 0.3, 3}; }
InputSpec ids(Shape shape, double count, DType dtype = int64) { return {std::move(shape), 0, count, dtype}; }
InputSpec integers(Shape shape, DType dtype = int32) { return {std::move(shape), -9, 9, dtype}; }

RandomKey key() { return RandomStream{input(kClockInput, {int64, {3}}), 11}.key(); }

Tensor both_moments(const Tensor& x, const Axes& axes, bool keep_dims = false) {
  const Moments found = moments(x, axes, keep_dims);
  return found.mean + 3 * found.variance;
}

Builder normalized_over(const Axes& axes) {
  return [axes](X x) {
    const Moments found = moments(x[0], axes, true);
    return normalize(x[0], found.mean, x[1] / sqrt(found.variance + 0.1), x[2]);
  };
}

Tensor added_to_rows(X x) {
  const detail::Rows merged = detail::merge_rows({{x[1], x[2]}, {x[3], x[4]}});
  return detail::write_rows(x[0], {merged.ids, detail::read_rows(x[0], merged.ids) + merged.values});
}

Tensor affine(X x) { return x[0] * x[1] + x[1]; }
Builder product(bool transpose_a, bool transpose_b) {
  return [=](X x) { return matmul(x[0], x[1], transpose_a, transpose_b); };
}
Builder conv(ConvOptions options) {
  return [options](X x) { return conv2d(x[0], x[1], options); };
}
Builder deconv(ConvOptions options) {
  return [options](X x) { return conv2d_transpose(x[0], x[1], options); };
}

/// Inputs: the query, key and value, and any masks.
Builder attention(AttentionSettings settings) {
  return [settings](X x) { return attend({x[0], x[1], x[2], {x.begin() + 3, x.end()}, key()}, settings); };
}

/// Mixed precision rounds only what a product follows.
Builder projected_attention(bool causal) {
  return
      [causal](X x) { return matmul(attend({x[0], x[1], x[2]}, {.scale = 0.25, .causal = causal}), x[3]); };
}

Builder einstein(const char* equation) {
  return [equation](X x) { return einsum(equation, x); };
}
Builder padded(Border border) {
  return [border](X x) { return pad(pad(x[0], 1, 2, 1, border), 2, 1, 2, border); };
}
Builder resized(Size2d size, ResizeOptions options) {
  return [=](X x) { return resize(x[0], size, options); };
}
Builder sampled(GridSampleOptions options) {
  return [options](X x) { return grid_sample(x[0], x[1], options); };
}
InputSpec grid(Shape shape) { return {std::move(shape), -1.6, 1.6}; }

/// Bools as the digits of a number, so that one case shows several.
Tensor as_digits(X truths) {
  Tensor number = constant(0, int32);
  for (const Tensor& truth : truths) number = number * 2 + cast(truth, int32);
  return number;
}

Tensor with_own_gradient(X x) {
  const Tensor y = log1p(exp(x[0] * x[1]));
  return custom_gradient(y, x, [&](const Tensor& dy) {
    const Tensor slope = dy * sigmoid(x[0] * x[1]);
    return Tensors{slope * x[1], sum(slope * x[0], {0})};
  });
}

/// Inputs: a first state, a sequence, a kernel and a bias.
Builder recurrence(bool reverse) {
  return [reverse](X x) {
    const auto step = [&](X state, X slices) {
      const Tensor next = tanh(slices[0] + matmul(state[0], x[2]) + x[3]) * 0.9;
      return ScanResult{{next}, {next * slices[0]}};
    };
    const ScanResult all = scan({x[0]}, {x[1]}, step, reverse);
    return all.outputs[0] + expand_dims(all.state[0], 1);
  };
}

/// Two states that swap, a mask, and a value from outside that has rows of its own.
Tensor masked_recurrence(X x) {
  const auto step = [&](X state, X slices) {
    return ScanResult{{select(slices[1], sin(state[1] * slices[0]) + x[0], state[0]), state[0]}};
  };
  const Tensor mask = greater(slice(x[2], 2, 0, 1), 0);
  return scan({x[0], square(x[0])}, {x[1], mask, x[2]}, step).state[1];
}

Tensor nested_recurrence(X x) {
  const auto outer = [&](X state, X rows) {
    const auto inner = [&](X total, X cells) { return ScanResult{{sin(total[0] + cells[0] * state[0])}}; };
    return ScanResult{scan(state, rows, inner).state};
  };
  return scan({x[0]}, {x[1]}, outer).state[0];
}

Tensor recurrence_over_all_rows(X x) {
  const auto step = [](X state, X slices) { return ScanResult{{sin(slices[0]) * mean(state[0], {0})}}; };
  return scan({x[0]}, {x[1]}, step).state[0];
}

}  // namespace

// clang-format off
const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> cases = {
    // Primitives
    {"negate", {any({kB, 7})}, [](X x) { return -x[0]; }},
    {"abs", {any({kB, 7})}, [](X x) { return abs(x[0]); }},
    {"sqrt", {positive({kB, 7})}, [](X x) { return sqrt(x[0]); }},
    {"exp", {any({kB, 7})}, [](X x) { return exp(x[0]); }},
    {"log", {positive({kB, 7})}, [](X x) { return log(x[0]); }},
    {"log1p", {{{kB, 7}, -0.7, 3}}, [](X x) { return log1p(x[0]); }},
    {"log1p of small numbers", {any({kB, 7})}, [](X x) { return log1p(x[0] * 1e-7) * 1e7; }},
    {"tanh", {{{kB, 37}, -12, 12}}, [](X x) { return tanh(x[0]); }},
    {"erf", {{{kB, 137}, -5, 5}}, [](X x) { return erf(x[0]); }},
    {"sin", {{{kB, 37}, -12, 12}}, [](X x) { return sin(x[0]); }},
    {"cos", {{{kB, 37}, -12, 12}}, [](X x) { return cos(x[0]); }},
    {"add", {any({kB, 7}), any({kB, 7})}, [](X x) { return x[0] + x[1]; }},
    {"subtract", {any({kB, 7}), any({7})}, [](X x) { return x[0] - x[1]; }},
    {"square", {any({kB, 7})}, [](X x) { return square(x[0]); }},
    {"divide", {any({kB, 7}), positive({kB, 1})}, [](X x) { return x[0] / x[1]; }},
    {"maximum", {any({kB, 7}), any({7})}, [](X x) { return maximum(x[0], x[1]); }},
    {"maximum of a tie", {any({kB, 7})}, [](X x) { return maximum(x[0], x[0]); }},
    {"minimum", {any({kB, 7}), any({kB, 7})}, [](X x) { return minimum(x[0], x[1]); }},
    {"less", {any({kB, 7}), any({7})}, [](X x) { return less(x[0], x[1]); }},
    {"greater, many tiles", {any({kB, 1801})}, [](X x) { return greater(x[0], 0.5); }},
    {"equal bools", {any({kB, 7}), ids({7}, 2, boolean)}, [](X x) { return equal(less(x[0], 0), x[1]); }},
    {"select", {ids({kB, 1}, 2, boolean), any({kB, 7}), any({7})}, [](X x) { return select(x[0], x[1], x[2]); }},
    {"select bools", {ids({kB, 7}, 2, boolean), any({kB, 7})},
     [](X x) { return select(x[0], less(x[1], 1), greater(x[1], 0)); }},
    {"floor", {{{kB, 37}, -9, 9}}, [](X x) { return floor(x[0]) * x[0]; }},
    {"ceil", {{{kB, 37}, -9, 9}}, [](X x) { return ceil(x[0]) * x[0]; }},
    {"round", {{{kB, 37}, -9, 9}}, [](X x) { return round(x[0]) * x[0]; }},
    {"round a tie", {integers({kB, 7}), any({})}, [](X x) { return round(cast(x[0], x[1].dtype()) / 2) * x[1]; }},
    {"remainder", {{{kB, 37}, -9, 9}, positive({37})}, [](X x) { return remainder(x[0], x[1]) + remainder(x[0], -x[1]); }},
    {"remainder of integers", {integers({kB, 37}), integers({37})}, [](X x) { return remainder(x[0], x[1]); }},

    // Functions of primitives
    {"floor_divide", {{{kB, 7}, -9, 9}, positive({7})}, [](X x) { return floor_divide(x[0], x[1]); }},
    {"floor_divide integers", {integers({kB, 37}, int64), integers({37}, int64)}, [](X x) { return floor_divide(x[0], x[1]); }},
    {"pow", {positive({kB, 7}), any({7})}, [](X x) { return pow(x[0], x[1]); }},
    {"pow by numbers", {positive({kB, 7})}, [](X x) { return pow(-x[0], 3) + pow(x[0], -2) + pow(x[0], 1.7) + pow(2, x[0]); }},
    {"pow of a negative base", {positive({kB, 7}), {{7}, -2, 4, int32}}, [](X x) { return pow(-x[0], cast(x[1], x[0].dtype())); }},
    {"rsqrt", {positive({kB, 7})}, [](X x) { return rsqrt(x[0]); }},
    {"clip", {any({kB, 7}), positive({7})}, [](X x) { return clip(x[0], -1, x[1]); }},
    {"sign", {any({kB, 7})}, [](X x) { return sign(relu(x[0]) - relu(-1 - x[0])) * x[0]; }},
    {"isnan, isinf, isfinite", {integers({kB, 37})}, [](X x) {
       const Tensor y = log(cast(x[0], float32));
       return as_digits({isnan(y), isinf(y), isfinite(y)});
     }},
    {"comparisons", {integers({kB, 37}), integers({37})},
     [](X x) { return as_digits({not_equal(x[0], x[1]), less_equal(x[0], x[1]), greater_equal(x[0], x[1])}); }},
    {"logic", {ids({kB, 7}, 2, boolean), ids({7}, 3)},
     [](X x) { return as_digits({logical_not(x[1]), logical_and(x[0], x[1]), logical_or(x[0], x[1]), logical_xor(x[0], x[1])}); }},
    {"arange", {any({kB, 4})}, [](X x) { return x[0] * arange(1, -1, -0.5, x[0].dtype()); }},
    {"arange over the batch", {any({k2B})}, [](X x) { return x[0] * arange(k2B, x[0].dtype()); }},
    {"custom gradient", {any({kB, 7}), any({7})}, with_own_gradient},
    {"custom gradient, straight through", {any({kB, 7})},
     [](X x) { return custom_gradient(round(x[0]), x, [](const Tensor& dy) { return Tensors{dy}; }); }, not_derivative},

    // Broadcasting and tiling
    {"scalars", {any({}), any({})}, affine},
    {"by a scalar", {any({kB, 7}), any({})}, affine},
    {"by [1, 1]", {any({kB, 7}), any({1, 1})}, affine},
    {"by a row", {any({kB, 3, 7}), any({1, 7})}, affine},
    {"by a column", {any({kB, 7}), any({kB, 1})}, affine},
    {"by a middle axis", {any({kB, 3, 5}), any({3, 1})}, affine},
    {"by a square's column", {any({kB, 4, 4}), any({4, 1})}, affine},
    {"by outer axes", {any({kB, 3, 5}), any({kB, 1, 5})}, affine},
    {"by trailing axes", {any({kB, 3, 5}), any({3, 5})}, affine},
    {"both ways", {any({kB, 1, 5}), any({3, 1})}, affine},
    {"one column", {any({kB, 130, 1}), any({130, 1})}, affine},
    {"batch last", {any({3, kB}), any({kB})}, affine},
    {"batch by batch", {any({kB, 1}), any({kB})}, affine, gathers},
    {"no elements", {any({kB, 0}), any({0})}, affine},
    {"short rows, threads", {any({kB, 601, 3}), any({3})}, affine},
    {"rows of a tile", {any({kB, 512}), any({512})}, affine},
    {"long rows, threads", {any({kB, 3, 613}), any({613})}, affine},
    {"long rows by a column", {any({kB, 1701}), any({kB, 1})}, affine},
    {"flat, threads", {any({kB, 1801}), any({kB, 1801})}, affine},
    {"broadcast_to", {any({3, 1})}, [](X x) { return broadcast_to(x[0], {kB, 3, 5}); }},
    {"broadcast integers", {integers({3})}, [](X x) { return broadcast_to(x[0], {k2B, 3}); }},

    // Types and markers
    {"integer arithmetic", {integers({kB, 7}), integers({7})},
     [](X x) { return maximum(abs(x[0]) * x[1], -x[0]) - minimum(x[0] + 1, x[1]); }},
    {"integer choice", {integers({kB, 7}, int64), any({kB, 7})},
     [](X x) { return select(less(x[0], 2), x[1], cast(equal(x[0], 3), x[1].dtype())); }},
    {"cast pixels", {ids({kB, 1801}, 256, uint8), any({})}, [](X x) { return cast(x[0], x[1].dtype()) / 255 * x[1]; }},
    {"cast an integer scalar", {integers({}), any({kB})}, [](X x) { return cast(x[0], x[1].dtype()) * x[1]; }},
    {"cast saturating", {{{kB, 7}, -100, 400}}, [](X x) { return cast(x[0], uint8); }},
    {"cast to bool", {integers({kB, 7})}, [](X x) { return cast(cast(x[0], float32), boolean); }},
    {"cast among reals", {any({kB, 7})},
     [](X x) { return cast(cast(cast(x[0], float32), float64), x[0].dtype()); }, not_derivative},
    {"identity", {any({kB, 7})}, [](X x) { return detail::identity(x[0]); }},
    {"stop_gradient", {any({kB, 7})}, [](X x) { return x[0] * stop_gradient(x[0]); }, not_derivative},
    {"print", {any({kB, 7})}, [](X x) { return print(x[0], "x"); }},
    {"check_numerics", {any({kB, 7})}, [](X x) { return check_numerics(x[0], "x"); }},
    {"assign", {any({7})}, [](X x) { return x[0] * detail::assignment("v", 1, x[0]); }, not_derivative},
    {"variable", {any({kB, 7})}, [](X x) { return x[0] * detail::stored_value("v", {x[0].dtype(), {7}}); }},
    {"element_count", {any({k2B, 3})}, [](X x) { return x[0] / element_count(x[0].shape(), x[0].dtype()); }},

    // Activations
    {"relu", {any({kB, 37})}, [](X x) { return relu(x[0]); }},
    {"leaky_relu", {any({kB, 37})}, [](X x) { return leaky_relu(x[0], 0.2); }},
    {"capped_relu", {any({kB, 37})}, [](X x) { return capped_relu(x[0], 0.5); }},
    {"sigmoid", {{{kB, 37}, -100, 100}}, [](X x) { return sigmoid(x[0]) + sigmoid(x[0] / 32); }},
    {"softplus", {{{kB, 37}, -100, 100}}, [](X x) { return softplus(x[0]) + softplus(x[0] / 32); }},
    {"softmax", {{{kB, 10}, 95, 100}}, [](X x) { return softmax(x[0]); }},
    {"softmax, middle axis", {any({kB, 3, 5})}, [](X x) { return softmax(x[0], 1); }},
    {"softmax over the batch", {any({kB, 3})}, [](X x) { return softmax(x[0], 0); }, gathers},
    {"log_softmax", {{{kB, 10}, 95, 100}}, [](X x) { return log_softmax(x[0]); }},
    {"log_softmax, first axis", {any({3, kB})}, [](X x) { return log_softmax(x[0], 0); }},

    // Shapes
    {"flatten", {any({kB, 3, 5})}, [](X x) { return reshape(x[0], {kB, -1}); }},
    {"reshape to 3B", {any({kB, 3, 5})}, [](X x) { return reshape(x[0], {-1, 5}); }},
    {"reshape from 2B", {any({3, k2B})}, [](X x) { return reshape(x[0], {3, kB, 2}); }},
    {"reshape across the batch", {any({kB, 3})}, [](X x) { return reshape(x[0], {3, kB}); }, gathers},
    {"expand_dims", {any({kB, 3})}, [](X x) { return expand_dims(x[0], 0); }},
    {"transpose", {any({kB, 3, 5})}, [](X x) { return transpose(x[0], {1, 2, 0}); }},
    {"concat", {any({kB, 3, 2}), any({kB, 1, 2})}, [](X x) { return concat({x[0], x[1], x[0]}, 1); }},
    {"concat the batch", {any({kB, 3}), any({k2B, 3})}, [](X x) { return concat({x[0], x[1], x[0]}, 0); }},
    {"concat the batch, last", {any({3, kB}), any({3, kB})}, [](X x) { return concat(x, -1); }},
    {"slice", {any({kB, 7, 2})}, [](X x) { return slice(x[0], 1, 2, 3); }},
    {"slice half the batch", {any({k2B, 3})}, [](X x) { return slice(x[0], 0, kB, kB); }},
    {"slice the batch at a row", {any({2, k2B})}, [](X x) { return slice(x[0], 1, 1, kB); }},
    {"slice one row", {any({kB, 3})}, [](X x) { return slice(x[0], 0, 1, 1); }, gathers},
    {"pad", {any({kB, 3, 2})}, [](X x) { return pad(x[0], 1, 2, 1); }},
    {"flip", {any({kB, 5, 2})}, [](X x) { return flip(x[0], 1); }},
    {"flip the batch", {any({kB, 3})}, [](X x) { return flip(x[0], 0); }},
    {"roll", {any({kB, 7})}, [](X x) { return roll(x[0], -9, 1); }},
    {"roll the batch", {any({kB, 3})}, [](X x) { return roll(x[0], 1, 0); }},
    {"roll 2B, in the middle", {any({2, k2B, 3})}, [](X x) { return roll(x[0], -3, 1); }},
    {"roll integers all round", {integers({kB})}, [](X x) { return roll(x[0], 30, 0); }},
    {"split and stack", {any({kB, 6, 2})}, [](X x) { return stack(split(x[0], 3, 1), -1); }},
    {"split by sizes", {any({kB, 4})}, [](X x) { return split_sizes(x[0], {1, 3}, -1)[0] * split_sizes(x[0], {1, 3}, -1)[1]; }},
    {"split the batch", {any({k2B, 3})}, [](X x) { return split(x[0], 2, 0)[1]; }},
    {"squeeze", {any({kB, 1, 3, 1})}, [](X x) { return squeeze(x[0], {1}); }},
    {"tile", {any({kB, 3, 2})}, [](X x) { return tile(x[0], {2, 1, 3}); }},
    {"strided slice", {any({kB, 9, 7})},
     [](X x) { return strided_slice(strided_slice(x[0], 1, {1, -1, 3}), -1, {.start = -2, .step = -2}); }},
    {"pad by the edge", {any({kB, 3, 4, 2})}, padded(Border::edge)},
    {"pad by reflecting", {any({kB, 3, 4, 2})}, padded(Border::reflect)},
    {"pad symmetrically", {any({kB, 3, 4, 2})}, padded(Border::symmetric)},
    {"pad by wrapping", {any({kB, 3, 4, 2})}, padded(Border::wrap)},
    {"pixel shuffle", {any({kB, 2, 3, 8})}, [](X x) { return pixel_shuffle(x[0], 2); }},
    {"pixel unshuffle", {any({kB, 2, 4, 3})}, [](X x) { return pixel_unshuffle(x[0], 2); }},

    // Indexing
    {"gather", {any({6, 3}), ids({kB, 4}, 6)}, [](X x) { return gather(x[0], x[1]); }},
    {"gather by int32", {any({6}), ids({3}, 6, int32)}, [](X x) { return gather(x[0], x[1]); }},
    {"gather from the batch", {any({kB, 3}), ids({kB}, 2)}, [](X x) { return gather(x[0], x[1]); }, gathers},
    {"update merged rows", {any({6, 3}), ids({kB, 4}, 6), any({kB, 4, 3}), {{k2B}, -1, 6, int64}, any({k2B, 3})},
     added_to_rows, not_derivative},
    {"update merged rows, no batch", {any({6}), ids({4}, 6), any({4}), ids({}, 6), any({})},
     added_to_rows, not_derivative},
    {"one_hot", {ids({kB}, 10, uint8), any({kB, 10})}, [](X x) { return one_hot(x[0], 10, x[1].dtype()) * x[1]; }},
    {"argmax", {any({kB, 7, 2})}, [](X x) { return argmax(x[0], 1); }},
    {"argmax of long rows with ties", {integers({kB, 3, 137})}, [](X x) { return argmax(x[0]); }},
    {"argmax over the batch", {any({kB, 3})}, [](X x) { return argmax(x[0], 0); }, gathers},
    {"argmin", {any({kB, 7, 2})}, [](X x) { return argmin(x[0], 1); }},
    {"argmin of bytes", {ids({kB, 7}, 4, uint8)}, [](X x) { return argmin(x[0]); }},
    {"take along", {any({kB, 5, 3}), ids({kB, 7, 3}, 5)}, [](X x) { return take_along_axis(x[0], x[1], 1); }},
    {"take along, whole rows", {any({kB, 5, 3}), ids({kB, 7, 1}, 5, int32)}, [](X x) { return take_along_axis(x[0], x[1], 1); }},
    {"take along, broadcast", {any({1, 2, 5}), ids({kB, 1, 3}, 5)}, [](X x) { return take_along_axis(x[0], x[1], -1); }},
    {"along an axis, threads", {any({kB, 61, 31}), ids({1, 67, 1}, 61)},
     [](X x) { return cumsum(take_along_axis(x[0], x[1], 1), 2) / 8; }},
    {"take along the batch", {any({kB, 3}), ids({4, 3}, 2)}, [](X x) { return take_along_axis(x[0], x[1], 0); }, gathers},
    {"scatter", {any({kB, 5, 3}), ids({kB, 7, 3}, 5), any({kB, 7, 3})}, [](X x) { return scatter(x[0], x[1], x[2], 1); }},
    {"scatter a scalar", {any({kB, 5}), ids({1, 2}, 5), any({})}, [](X x) { return scatter(x[0], x[1], x[2], -1); }},
    {"scatter_add", {any({kB, 5, 3}), ids({kB, 7, 1}, 5), any({kB, 7, 3})}, [](X x) { return scatter_add(x[0], x[1], x[2], 1); }},
    {"sort", {any({kB, 37, 2})}, [](X x) { return sort(x[0], 1); }},
    {"argsort with ties", {integers({kB, 37})}, [](X x) { return concat({argsort(x[0]), argsort(x[0], -1, true)}, 1); }},
    {"argsort, threads", {integers({kB, 43, 41})}, [](X x) { return argsort(x[0]); }},
    {"sort the batch", {any({kB, 3})}, [](X x) { return sort(x[0], 0, true); }, gathers},
    {"top_k", {any({kB, 37})}, [](X x) { return top_k(x[0], 5).values; }},
    {"top_k of the batch", {any({kB})}, [](X x) { return top_k(x[0], 2).values; }, gathers},

    // Reductions
    {"sum all", {any({kB, 7})}, [](X x) { return sum(x[0]); }},
    {"sum columns", {any({kB, 3, 7})}, [](X x) { return sum(x[0], {0, 1}, true); }},
    {"sum short columns, threads", {any({kB, 601, 3})}, [](X x) { return sum(x[0], {0, 1}); }},
    {"sum long rows, threads", {any({kB, 3, 613})}, [](X x) { return sum(x[0], {0, 1}); }},
    {"sum rows", {any({kB, 1801})}, [](X x) { return sum(x[0], {-1}); }},
    {"sum a middle axis", {any({kB, 6, 301})}, [](X x) { return sum(x[0], {1}); }},
    {"sum axes apart", {any({3, 4, kB})}, [](X x) { return sum(x[0], {0, 2}); }},
    {"sum integers", {integers({kB, 7})}, [](X x) { return sum(x[0], {0}); }},
    {"sums added", {any({kB, 3}), any({kB, 1})}, [](X x) { return -sum(x[0], {0}) + sum(x[1]); }},
    {"sum plus a whole value", {any({kB, 3}), any({3})}, [](X x) { return sum(x[0], {0}) + x[1]; }},
    {"mean", {any({k2B, 7})}, [](X x) { return mean(x[0]); }},
    {"centred", {any({kB, 7})}, [](X x) { return x[0] - mean(x[0], {0}); }},
    {"max rows", {any({kB, 1801})}, [](X x) { return max(x[0], {1}, true); }},
    {"max over the batch", {{{kB, 7}, -3, -1}}, [](X x) { return max(x[0], {0}); }},
    {"max axes apart", {any({kB, 3, 4})}, [](X x) { return max(x[0], {0, 2}); }},
    {"max integers", {{{kB, 7}, -9, -1, int64}}, [](X x) { return max(x[0], {0}); }},
    {"min", {any({kB, 7, 3})}, [](X x) { return min(x[0], {0, 1}); }},
    {"min of bytes", {ids({kB, 3}, 4, uint8)}, [](X x) { return min(x[0], {1}); }},
    {"any and all", {ids({kB, 9, 2}, 2)}, [](X x) { return as_digits({lockstep::any(x[0], {2}), all(x[0], {2}), all(x[0], {0, 2})}); }},
    {"cumsum", {any({kB, 7, 70})}, [](X x) { return cumsum(x[0], 1); }},
    {"cumsum of integers, reversed", {integers({kB, 7})}, [](X x) { return cumsum(x[0], -1, true); }},
    {"cumsum along the batch", {any({kB, 3})}, [](X x) { return cumsum(x[0], 0); }, gathers},
    {"row groups", {any({kB, 3})}, [](X x) { return row_group_mean(x[0], 3); }},
    {"moments", {any({kB, 7})}, [](X x) { return both_moments(x[0], {0}); }},
    {"moments of a vector", {any({kB})}, [](X x) { return both_moments(x[0], {0}); }},
    {"moments of rows", {any({kB, 7})}, [](X x) { return both_moments(x[0], {1}); }},
    {"moments, axes apart", {any({3, 4, kB})}, [](X x) { return both_moments(x[0], {0, 2}, true); }},
    {"moments, short rows", {any({kB, 601, 3})}, [](X x) { return both_moments(x[0], {0, 1}); }},
    {"moments, long rows", {any({kB, 3, 613})}, [](X x) { return both_moments(x[0], {0, 1}); }},
    {"normalize", {any({kB, 7}), any({7}), any({7}), any({7})}, [](X x) { return normalize(x[0], x[1], x[2], x[3]); }},
    {"batch norm", {any({kB, 5, 4, 19}), any({19}), any({19})}, normalized_over({0, 1, 2})},
    {"layer norm", {any({kB, 7}), any({7}), any({7})}, normalized_over({1})},
    {"moments between axes", {any({kB, 3, 2, 300})}, [](X x) { return both_moments(x[0], {1, 2}, true); }},
    {"virtual batches by count", {any({kB, 3})}, [](X x) { return virtual_batch_mean(x[0], {.count = 2}); }},
    {"virtual batches by size", {any({k2B, 2})}, [](X x) { return virtual_batch_mean(x[0], {.size = 4}); }},
    {"first rows", {any({kB, 3})}, [](X x) { return first_rows(x[0], 3); }, not_derivative},
    {"slices side by side", {any({kB, 7})},
     [](X x) { return slice(x[0], 1, 1, 2) * sin(slice(x[0], 1, 3, 2)) * slice(x[0], 1, 5, 2) + slice(x[0], 1, 0, 2); }},
    {"fence", {any({kB, 3}), any({kB})}, [](X x) { return fence(x[0], x[1]) * sum(x[1]); }},

    // Matrix products
    {"matmul", {any({kB, 37}), any({37, 19})}, product(false, false)},
    {"matmul, a transposed", {any({7, kB}), any({7, 3})}, product(true, false)},
    {"matmul, b transposed", {any({kB, 7}), any({3, 7})}, product(false, true)},
    {"matmul, both transposed", {any({7, 3}), any({kB, 7})}, product(true, true)},
    {"matmul over the batch", {any({k2B, 7}), any({k2B, 3})}, product(true, false)},
    {"matmul to one column", {any({kB, 7}), any({7, 1})}, product(false, false)},
    {"matmul of depth 1", {any({kB, 1}), any({7, 1})}, product(false, true)},
    {"matmul of depth 0", {any({kB, 0}), any({0, 3})}, product(false, false)},
    {"matmul, leading axes", {any({kB, 2, 3, 4}), any({kB, 2, 5, 4})}, product(false, true)},
    {"matmul of all pairs", {any({kB, 3}), any({kB, 3})}, product(false, true), gathers},
    {"matmul by one matrix", {any({kB, 2, 3, 4}), any({5, 4})}, product(false, true)},
    {"matmul, broadcast", {any({kB, 1, 3, 4}), any({2, 4, 5})}, product(false, false)},
    {"matmul of one matrix", {any({4, 3}), any({kB, 4, 5})}, product(true, false)},
    {"matmul of vectors", {any({3}), any({kB, 3, 4}), any({4})}, [](X x) { return matmul(matmul(x[0], x[1]), x[2]); }},
    {"einsum of heads", {any({kB, 3, 2, 4}), any({kB, 5, 2, 4})}, einstein("bqhd,bkhd->bhqk")},
    {"einsum with a weight", {any({kB, 3, 2, 4}), any({2, 4, 5})}, einstein("...hd, hdo -> ...o")},
    {"einsum, a weight for each head", {any({kB, 2, 4}), any({2, 4, 5})}, einstein("bhi,hio->bho")},
    {"einsum over the batch", {any({3, kB, 4}), any({3, kB, 2})}, einstein("tbi,tbj")},
    {"einsum of three", {any({kB, 3}), any({3, 4, 2}), any({kB, 4})}, einstein("bi,ijo,bj->bo")},
    {"einsum of a diagonal", {any({kB, 3, 3}), any({1, 2})}, einstein("bii,ij->bji")},
    {"upper_inverse", {{{19, 19}, -0.2, 0.2}, {{19}, 1, 2}, any({kB, 19})},
     [](X x) { return matmul(x[2], detail::upper_inverse(x[0] + x[1])); }},

    // Attention
    {"attention", {any({kB, 3, 2, 4}), any({kB, 5, 2, 4}), any({kB, 5, 2, 3})}, attention({.scale = 0.5})},
    {"attention, causal", {any({kB, 5, 1, 3}), any({kB, 4, 1, 3}), any({kB, 4, 1, 2})}, attention({.causal = true})},
    {"attention, masked", {any({kB, 4, 2, 2}), any({kB, 3, 2, 2}), any({kB, 3, 2, 2}), ids({kB, 1, 1, 3}, 2, boolean), ids({4, 3}, 2, boolean)},
     attention({})},
    {"attention, blind queries", {any({kB, 4, 2, 2}), any({kB, 3, 2, 2}), any({kB, 3, 2, 2}), ids({kB, 1, 4, 1}, 2, boolean)},
     attention({.causal = true, .blind_average = true})},
    {"attention, deep heads", {any({kB, 3, 2, 8}), any({kB, 5, 2, 8}), any({kB, 5, 2, 16}), any({16, 2})}, projected_attention(false)},
    {"attention, deep and causal", {any({kB, 5, 2, 8}), any({kB, 4, 2, 8}), any({kB, 4, 2, 8}), any({8, 2})}, projected_attention(true)},
    {"attention with dropout", {any({1, 3, 2, 2}), any({kB, 5, 2, 2}), any({kB, 5, 2, 3})}, attention({.dropout = 0.25})},

    // Pooling
    {"max pool", {any({kB, 4, 5, 70})}, [](X x) { return square(max_pool2d(x[0], 2, 2)); }},
    {"max pool, overlapping", {any({kB, 5, 4, 3})}, [](X x) { return square(max_pool2d(x[0], {3, 2}, {2, 1}, same)); }},
    {"average pool", {any({kB, 5, 4, 18})}, [](X x) { return average_pool2d(x[0], 2, 2); }},
    {"average pool, padded", {any({kB, 5, 4, 3})}, [](X x) { return average_pool2d(x[0], {4, 3}, {1, 2}, same); }},
    {"max pool 3-D", {any({kB, 5, 4, 3, 2})}, [](X x) { return square(max_pool3d(x[0], {3, 2, 2}, {2, 2, 1})); }},
    {"average pool 3-D", {any({kB, 5, 4, 3, 2})}, [](X x) { return average_pool3d(x[0], 3, 1, same); }},

    // Resampling
    {"resize, nearest", {any({kB, 5, 3, 2})}, resized({3, 7}, {Interpolation::nearest})},
    {"resize, bilinear", {any({kB, 5, 3, 2})}, resized({3, 7}, {})},
    {"resize by whole factors", {any({kB, 2, 3, 2})}, resized({6, 6}, {})},
    {"resize, bicubic", {any({kB, 5, 3, 2})}, resized({4, 6}, {Interpolation::bicubic})},
    {"resize, antialiased", {any({kB, 9, 3, 2})}, resized({4, 5}, {.antialias = true})},
    {"resize, bicubic and antialiased", {any({kB, 9, 3, 2})}, resized({4, 6}, {Interpolation::bicubic, true})},
    {"grid_sample", {any({kB, 4, 5, 2}), grid({kB, 3, 2, 2})}, sampled({})},
    {"grid_sample, edge", {any({kB, 4, 5, 2}), grid({1, 3, 2, 2})}, sampled({.border = Border::edge})},
    {"grid_sample, symmetric", {any({kB, 4, 5, 2}), grid({kB, 3, 2, 2})}, sampled({.border = Border::symmetric})},
    {"grid_sample, reflected corners", {any({kB, 4, 5, 2}), grid({kB, 3, 2, 2})},
     sampled({.border = Border::reflect, .align_corners = true})},
    {"grid_sample, nearest", {any({kB, 4, 5, 2}), grid({kB, 3, 2, 2})}, sampled({Interpolation::nearest})},

    // Loops
    {"scan", {any({kB, 3}), any({kB, 4, 3}), any({3, 3}), any({3})}, recurrence(false)},
    {"scan in reverse", {any({kB, 3}), any({kB, 4, 3}), any({3, 3}), any({1, 3})}, recurrence(true)},
    {"scan of one step", {any({kB, 17}), any({kB, 1, 17}), {{17, 17}, -0.3, 0.3}, any({})}, recurrence(false)},
    {"scan with a mask", {any({kB, 2}), any({kB, 5, 2}), any({kB, 5, 2})}, masked_recurrence},
    {"scan in a scan", {any({kB, 2}), any({kB, 3, 2, 2})}, nested_recurrence},
    {"scan that mixes rows", {any({kB, 2}), any({kB, 3, 2})}, recurrence_over_all_rows, gathers},

    // Convolutions
    {"conv valid", {any({kB, 6, 5, 2}), any({3, 2, 2, 3})}, conv({})},
    {"conv same, even kernel", {any({kB, 5, 4, 2}), any({2, 4, 2, 3})}, conv({1, same})},
    {"conv stride 2, 3 channels", {any({kB, 8, 8, 3}), any({4, 4, 3, 16})}, conv({2, same})},
    {"conv stride 2, odd padding", {any({kB, 4, 5, 17}), any({3, 3, 17, 18})}, conv({2, same})},
    {"conv leaving pixels over", {any({kB, 8, 9, 2}), any({3, 2, 2, 3})}, conv({{2, 3}, valid})},
    {"conv of many pixels", {any({kB, 9, 7, 5}), any({2, 2, 5, 7})}, conv({1, same})},
    {"conv dilated", {any({kB, 7, 6, 2}), any({3, 2, 2, 3})}, conv({1, valid, {2, 3}})},
    {"conv dilated, same", {any({kB, 5, 6, 2}), any({3, 2, 2, 3})}, conv({1, same, 3})},
    {"conv strided and dilated", {any({kB, 7, 6, 2}), any({3, 3, 2, 3})}, conv({2, same, 2})},
    {"conv 1x1", {any({kB, 3, 3, 20}), any({1, 1, 20, 33})}, conv({})},
    {"conv 1x1, stride 2", {any({kB, 4, 5, 16}), any({1, 1, 16, 16})}, conv({2, same})},
    {"conv of the whole image", {any({kB, 4, 4, 19}), any({4, 4, 19, 1})}, conv({})},
    {"conv larger than the image", {any({kB, 2, 1, 1}), any({5, 5, 1, 2})}, conv({1, same})},
    {"conv without a batch axis", {any({2, 4, 4, 2}), any({3, 3, 2, 2})}, conv({1, same})},
    {"conv causal", {any({kB, 1, 7, 2}), any({1, 3, 2, 3})}, conv({1, causal, {1, 2}})},
    {"conv in groups", {any({kB, 4, 5, 6}), any({3, 2, 2, 9})}, conv({{2, 1}, same, 1, 3})},
    {"conv in groups of 2", {any({kB, 4, 3, 18}), any({2, 2, 2, 18})}, conv({{1, 2}, same, 1, 9})},
    {"conv in groups of 16", {any({kB, 2, 3, 32}), any({1, 2, 16, 32})}, conv({1, same, 1, 2})},
    {"conv depthwise", {any({kB, 5, 4, 19}), any({3, 3, 1, 19})}, conv({2, same, 1, 19})},
    {"conv depthwise, multiplied", {any({kB, 4, 4, 3}), any({2, 2, 1, 6})}, conv({1, valid, 2, 3})},
    {"deconv in groups", {any({kB, 2, 3, 4}), any({3, 2, 3, 4})}, deconv({2, same, 1, 2})},
    {"deconv, output padding", {any({kB, 2, 3, 2}), any({3, 2, 3, 2})}, deconv({3, valid, 1, 1, Size2d(2, 1)})},
    {"deconv same, output padding", {any({kB, 3, 3, 2}), any({3, 4, 3, 2})}, deconv({2, same, 1, 1, Size2d(0, 1)})},
    {"deconv valid", {any({kB, 3, 4, 2}), any({3, 2, 3, 2})}, deconv({})},
    {"deconv valid, strided", {any({kB, 3, 2, 2}), any({3, 2, 3, 2})}, deconv({{2, 3}, valid})},
    {"deconv to 3 channels", {any({kB, 4, 4, 16}), any({4, 4, 3, 16})}, deconv({2, same})},
    {"deconv, odd padding", {any({kB, 2, 3, 17}), any({3, 3, 18, 17})}, deconv({2, same})},
    {"deconv 1x1, stride 2", {any({kB, 2, 3, 4}), any({1, 1, 5, 4})}, deconv({2, same})},
    {"deconv dilated", {any({kB, 4, 3, 2}), any({3, 2, 3, 2})}, deconv({1, same, 2})},
    {"deconv of one pixel", {any({kB, 1, 1, 9}), any({4, 4, 5, 9})}, deconv({})},
    {"conv 3-D", {any({kB, 6, 4, 3, 2}), any({2, 3, 2, 2, 3})}, [](X x) { return conv3d(x[0], x[1], {{2, 1, 1}}); }},
    {"conv 3-D, same, in groups", {any({kB, 4, 3, 3, 4}), any({3, 3, 1, 2, 2})},
     [](X x) { return conv3d(x[0], x[1], {1, same, {2, 1, 1}, 2}); }},

    // Randomness
    {"uniform", {any({kB, 1801})}, [](X x) { return x[0] * random_uniform(key(), x[0].shape(), x[0].dtype()); }},
    {"normal, batch last", {any({3, k2B})}, [](X x) { return x[0] * random_normal(key(), x[0].shape(), x[0].dtype()); }},
    {"normal, no batch", {any({kB, 7})}, [](X x) { return x[0] * random_normal(key(), {7}, x[0].dtype()); }},
    {"random integers", {integers({kB, 37}, int64)}, [](X x) { return x[0] + random_integers(key(), x[0].shape(), -3, 1000); }},
    {"random categories", {any({kB, 3, 7})}, [](X x) { return random_categorical(key(), x[0]); }},
    {"dropout", {any({kB, 37})}, [](X x) { return dropout(key(), x[0], 0.25); }},
  };
  return cases;
}
// clang-format on

}  // namespace lockstep::detail::inline libaccel
