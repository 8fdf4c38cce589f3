#include "onnx_import/call.h"

#include <algorithm>

namespace lockstep::detail::inline libinterop::onnx_import {
namespace {

Tensor static_input(const Call& call, std::size_t index) {
  if (!call[index].is_static)
    reject("its input ", index + 1,
           " depends on the data or the weights, but must follow from shapes and constants");
  return call[index].plain();
}

}  // namespace

const Value& Call::operator[](std::size_t index) const {
  if (!has(index)) reject("its input ", index + 1, " is missing");
  return inputs[index];
}

std::optional<Array> Call::try_constant(std::size_t index) const {
  constexpr std::int64_t kMostElements = 1 << 12;
  const Value& value = (*this)[index];
  if (!value.is_static || element_count(dims_of(at_batch(value.shape(), 1))) > kMostElements)
    return std::nullopt;
  return statics.constant_value(value.plain());
}

Array Call::constant_at(std::size_t index) const {
  std::optional<Array> value = statics.constant_value(static_input(*this, index));
  if (!value) reject("its input ", index + 1, " depends on the batch size");
  return std::move(*value);
}

double Call::number_at(std::size_t index) const {
  const Array value = constant_at(index);
  if (value.size() != 1) reject("expected one number as its input ", index + 1, ", found ", value.dims());
  return value.at(0);
}

Shape Call::sizes_at(std::size_t index, bool unbounded) const {
  Shape sizes = statics.sizes(static_input(*this, index));
  for (Dim& size : sizes) {
    const std::int64_t bounded = std::clamp(size.factor(), -kLargestSize, kLargestSize);
    if (bounded == size.factor()) continue;
    if (!unbounded) reject("its input ", index + 1, " holds ", size, ", which is too large");
    size = bounded;
  }
  return sizes;
}

std::optional<Dims> Call::list(const std::string& name, std::size_t index) const {
  if (has_attribute(name)) return get<Dims>(name);
  return has(index) ? std::optional(integers_at(index)) : std::nullopt;
}

Shape checked_shape(Shape shape) {
  constexpr double kMostElements = 0x1p36;
  double elements = 1;
  for (const Dim size : shape) {
    if (size.factor() < 0 || size.factor() > kLargestSize) reject("found the shape ", shape);
    elements *= static_cast<double>(std::max<std::int64_t>(size.factor(), 1));
  }
  if (shape.size() > kMaxRank || elements > kMostElements) reject("a tensor of ", shape, " is too large");
  return shape;
}

}  // namespace lockstep::detail::inline libinterop::onnx_import
