// The operations on tensors. Each checks its arguments at once, and throws InputError if they do not fit.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "lockstep/array.h"
#include "lockstep/tensor.h"

namespace lockstep {

// Sources

Tensor constant(Array value);
Tensor constant(double value, DType dtype = DType::float32);
Tensor full(const Shape& shape, double value, DType dtype = DType::float32);
/// The product of the dimensions as a scalar. B counts the rows of all ranks.
Tensor element_count(const Shape& shape, DType dtype);

// Element-wise. Operands have one dtype, and broadcast as in NumPy.

/// A tensor, or a number that takes the dtype of the other operand.
class Operand {
 public:
  Operand(Tensor tensor) : tensor_(std::move(tensor)), is_number_(false) {}
  Operand(double number) : number_(number), is_number_(true) {}
  Tensor beside(const Operand& other) const;

 private:
  Tensor tensor_;
  double number_ = 0;
  bool is_number_;
};

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Tensor& x);
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
Tensor less(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
Tensor select(const Tensor& condition, const Operand& if_true, const Operand& if_false);
Tensor abs(const Tensor& x);
Tensor square(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
/// Converts to `dtype`. A conversion to an integer type rounds towards zero and saturates.
Tensor cast(const Tensor& x, DType dtype);
Tensor stop_gradient(const Tensor& x);

// Activations

Tensor relu(const Tensor& x);
Tensor leaky_relu(const Tensor& x, double negative_slope);
Tensor sigmoid(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor softmax(const Tensor& x, std::int64_t axis = -1);
Tensor log_softmax(const Tensor& x, std::int64_t axis = -1);

// Shapes

/// Gives `x` a new shape. One dimension may be -1, and is then inferred.
Tensor reshape(const Tensor& x, Shape shape);
Tensor expand_dims(const Tensor& x, std::int64_t axis);
Tensor transpose(const Tensor& x, Axes order);
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Tensor concat(const Tensors& parts, std::int64_t axis);
Tensor slice(const Tensor& x, std::int64_t axis, Dim start, Dim size);
/// Adds zeros at both ends of an axis.
Tensor pad(const Tensor& x, std::int64_t axis, std::int64_t before, std::int64_t after);
/// Reverses the order along an axis.
Tensor flip(const Tensor& x, std::int64_t axis);
/// Element i moves to i + shift, wrapping around. Along the batch, it wraps around the global batch.
Tensor roll(const Tensor& x, std::int64_t shift, std::int64_t axis);

// Indexing

/// The rows of `table` that the integers `ids` name.
Tensor gather(const Tensor& table, const Tensor& ids);
/// Adds a last axis of `count` zeros, with a one at each id.
Tensor one_hot(const Tensor& ids, std::int64_t count, DType dtype = DType::float32);

// Reductions. Over the batch axis they cover the rows of all ranks.

Tensor sum(const Tensor& x);
Tensor sum(const Tensor& x, const Axes& axes, bool keep_dims = false);
Tensor mean(const Tensor& x);
Tensor mean(const Tensor& x, const Axes& axes, bool keep_dims = false);
Tensor max(const Tensor& x, const Axes& axes, bool keep_dims = false);
/// The first index of the largest element, as int64.
Tensor argmax(const Tensor& x, std::int64_t axis = -1);

struct Moments {
  Tensor mean;
  Tensor variance;  ///< biased: divided by the count
};
/// The mean and variance over `axes`. Both are float32 for a 16-bit `x`.
Moments moments(const Tensor& x, const Axes& axes, bool keep_dims = false);
/// Computes (x - mean) * scale + offset, as normalisation layers do. A 16-bit x takes float32 statistics.
Tensor normalize(const Tensor& x, const Tensor& mean, const Tensor& scale, const Tensor& offset);

// Products

/// The matrix product over the last two axes. The leading axes of `a` and `b` must be equal.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false);

/// A height and a width; one number stands for both.
struct Size2d {
  Size2d(std::int64_t both) : height(both), width(both) {}
  Size2d(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {}
  std::int64_t height, width;
};

/// How a convolution pads. `causal` pads only the start, so that no result depends on later positions.
enum class Padding : std::uint8_t { valid, same, causal };

struct ConvOptions {
  Size2d strides = 1;
  Padding padding = Padding::valid;
  Size2d dilation_rate = 1;
  std::int64_t groups = 1;  ///< each group of result channels reads its own group of input channels
  /// For conv2d_transpose: picks the result's size among those that the strides map to the size of x.
  std::optional<Size2d> output_padding = {};
};

/// 2-D convolution. `x` is [batch, height, width, in], and `kernel` is [height, width, in / groups, out].
Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});
/// Transposed convolution of `x` [batch, height, width, in] by `kernel` [height, width, out / groups, in].
Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

// Pooling of `x` [batch, height, width, channels]. Padding cells are ignored.

Tensor max_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding = Padding::valid);
Tensor average_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding = Padding::valid);

}  // namespace lockstep
