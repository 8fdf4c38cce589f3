// The one table of op cases. A new op needs a row here, from which the tests and the self-test check it.

#include "lockstep/detail/op_cases.h"

#include "lockstep/debugging.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/random.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/detail/ops/scan.h"
#include "lockstep/detail/ops/triangular.h"
#include "lockstep/detail/ops/virtual_batches.h"
#include "lockstep/detail/trace.h"
#include "lockstep/ops.h"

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

/// Inputs: a first state, a sequence, a kernel and a bias.
Builder recurrence(bool reverse) {
  return [reverse](X x) {
    const auto step = [&](X state, X slices) {
      const Tensor next = tanh(slices[0] + matmul(state[0], x[2]) + x[3]) * 0.9;
      return detail::ScanResult{{next}, {next * slices[0]}};
    };
    const detail::ScanResult all = detail::scan({x[0]}, {x[1]}, step, reverse);
    return all.outputs[0] + expand_dims(all.state[0], 1);
  };
}

/// Two states that swap, a mask, and a value from outside that has rows of its own.
Tensor masked_recurrence(X x) {
  const auto step = [&](X state, X slices) {
    return detail::ScanResult{{select(slices[1], sin(state[1] * slices[0]) + x[0], state[0]), state[0]}};
  };
  const Tensor mask = greater(slice(x[2], 2, 0, 1), 0);
  return detail::scan({x[0], square(x[0])}, {x[1], mask, x[2]}, step).state[1];
}

Tensor nested_recurrence(X x) {
  const auto outer = [&](X state, X rows) {
    const auto inner = [&](X total, X cells) {
      return detail::ScanResult{{sin(total[0] + cells[0] * state[0])}};
    };
    return detail::ScanResult{detail::scan(state, rows, inner).state};
  };
  return detail::scan({x[0]}, {x[1]}, outer).state[0];
}

Tensor recurrence_over_all_rows(X x) {
  const auto step = [](X state, X slices) {
    return detail::ScanResult{{sin(slices[0]) * mean(state[0], {0})}};
  };
  return detail::scan({x[0]}, {x[1]}, step).state[0];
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
    {"at_most", {any({kB, 37})}, [](X x) { return detail::at_most(x[0], 0.5); }},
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
    {"argmax over the batch", {any({kB, 3})}, [](X x) { return argmax(x[0], 0); }, gathers},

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
    {"upper_inverse", {{{19, 19}, -0.2, 0.2}, {{19}, 1, 2}, any({kB, 19})},
     [](X x) { return matmul(x[2], detail::upper_inverse(x[0] + x[1])); }},

    // Pooling
    {"max pool", {any({kB, 4, 5, 70})}, [](X x) { return square(max_pool2d(x[0], 2, 2)); }},
    {"max pool, overlapping", {any({kB, 5, 4, 3})}, [](X x) { return square(max_pool2d(x[0], {3, 2}, {2, 1}, same)); }},
    {"average pool", {any({kB, 5, 4, 18})}, [](X x) { return average_pool2d(x[0], 2, 2); }},
    {"average pool, padded", {any({kB, 5, 4, 3})}, [](X x) { return average_pool2d(x[0], {4, 3}, {1, 2}, same); }},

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

    // Randomness
    {"uniform", {any({kB, 1801})}, [](X x) { return x[0] * random_uniform(key(), x[0].shape(), x[0].dtype()); }},
    {"normal, batch last", {any({3, k2B})}, [](X x) { return x[0] * random_normal(key(), x[0].shape(), x[0].dtype()); }},
    {"normal, no batch", {any({kB, 7})}, [](X x) { return x[0] * random_normal(key(), {7}, x[0].dtype()); }},
    {"dropout", {any({kB, 37})}, [](X x) { return dropout(key(), x[0], 0.25); }},
  };
  return cases;
}
// clang-format on

}  // namespace lockstep::detail::inline libaccel
