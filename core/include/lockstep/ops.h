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
/// To an integer type it rounds towards zero and saturates.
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

/// One dimension may be -1, for what remains.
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
/// Those of a 16-bit tensor are float32.
Moments moments(const Tensor& x, const Axes& axes, bool keep_dims = false);
/// (x - mean) * scale + offset: the second half of any normalisation layer. A 16-bit x takes float32
/// statistics.
Tensor normalize(const Tensor& x, const Tensor& mean, const Tensor& scale, const Tensor& offset);

// Products

/// Multiplies the last two axes. Any axes before them must be equal.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a = false, bool transpose_b = false);

/// A height and a width; one number stands for both.
struct Size2d {
  Size2d(std::int64_t both) : height(both), width(both) {}
  Size2d(std::int64_t rows, std::int64_t columns) : height(rows), width(columns) {}
  std::int64_t height, width;
};

/// `causal` pads before the start alone, so that no result depends on what follows it.
enum class Padding : std::uint8_t { valid, same, causal };

struct ConvOptions {
  Size2d strides = 1;
  Padding padding = Padding::valid;
  Size2d dilation_rate = 1;
  std::int64_t groups = 1;  ///< each group of result channels reads its own group of input channels
  /// For conv2d_transpose: which of the sizes that a strided convolution maps to x's the result has.
  std::optional<Size2d> output_padding = {};
};

/// x is [batch, height, width, in] and kernel [height, width, in / groups, out].
Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});
/// x is [batch, height, width, in] and kernel [height, width, out / groups, in].
Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

// Pooling, of x [batch, height, width, channels]. The cells of the padding take no part.

Tensor max_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding = Padding::valid);
Tensor average_pool2d(const Tensor& x, Size2d size, Size2d strides, Padding padding = Padding::valid);

}  // namespace lockstep
