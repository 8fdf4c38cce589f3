// Resizing, one axis at a time: each new element is a fixed mixture of a few old ones.

#include "lockstep/detail/ops/resize.h"

#include <algorithm>
#include <cmath>

#include "lockstep/detail/autodiff.h"
#include "lockstep/detail/ops/along_axis.h"
#include "ops/common.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

/// The neighbours on one side of each element along an axis. At the edge, an element is its own.
Tensor neighbours(const Tensor& x, std::int64_t axis, bool following) {
  const std::int64_t last = x.dim(axis).size() - 1;
  return following ? concat({slice(x, axis, 1, last), slice(x, axis, last, 1)}, axis)
                   : concat({slice(x, axis, 0, 1), slice(x, axis, 0, last)}, axis);
}

/// Each element becomes `factor` of them, along a new axis after its own. This needs no look-ups.
Tensor spread(const Tensor& x, std::int64_t axis, std::int64_t factor, Interpolation interpolation) {
  const Tensor centres = expand_dims(x, axis + 1);
  if (interpolation == Interpolation::nearest) {
    Shape shape = centres.shape();
    shape[axis + 1] = factor;
    return broadcast_to(centres, shape);
  }
  Dims dims(x.rank() - axis, 1);
  dims.front() = factor;
  Tensor result = centres;
  for (const bool following : {false, true}) {
    Array shares(x.dtype(), dims);
    for (std::int64_t at = 0; at < factor; ++at) {
      const double offset = (static_cast<double>(at) + 0.5) / static_cast<double>(factor) - 0.5;
      shares.set(at, std::max(following ? offset : -offset, 0.0));
    }
    result = result +
             (expand_dims(neighbours(x, axis, following), axis + 1) - centres) * constant(std::move(shares));
  }
  return result;
}

/// The weight of a pixel at this distance. Keys's cubic has PyTorch's two slopes.
double filter_at(double distance, const ResizeOptions& options) {
  if (options.interpolation == Interpolation::bilinear) return std::max(1 - distance, 0.0);
  const double slope = options.antialias ? -0.5 : -0.75;
  if (distance < 1) return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1;
  return distance < 2 ? (((distance - 5) * distance + 8) * distance - 4) * slope : 0;
}

Tensor filtered_axis(const Tensor& x, std::int64_t axis, std::int64_t size, const ResizeOptions& options) {
  const auto [taps, positions, weights] = ResizeTaps(x.dim(axis).size(), size, options);
  Shape shape = x.shape();
  shape[axis] = taps;
  shape.insert(shape.begin() + axis, size);
  Dims dims(shape.size() - axis, 1);
  dims[0] = size;
  dims[1] = taps;
  const Tensor sources = reshape(take(x, constant(Array({size * taps}, positions)), axis), shape);
  return sum(sources * constant(Array(dims, weights).cast(x.dtype())), {axis + 1});
}

void require_resizable(const TensorType& type, std::int64_t axis, std::int64_t size) {
  constexpr std::int64_t kLongest = 1 << 24;
  if (size < 1 || size > kLongest || type.shape[axis].size() < 1)
    reject("cannot resize axis ", axis, " of ", type.shape, " to ", size);
}

}  // namespace

void register_resize(OpRegistry& registry) { registry.add<Resize>(); }

ResizeTaps::ResizeTaps(std::int64_t length, std::int64_t size, const ResizeOptions& options) {
  if (options.interpolation == Interpolation::nearest || size == length) {
    positions = first_axes(size);
    for (std::int64_t& at : positions) at = (2 * at + 1) * length / (2 * size);
    weights.assign(size, 1);
    return;
  }
  const double scale = static_cast<double>(length) / static_cast<double>(size);
  const double stretch = options.antialias ? std::max(scale, 1.0) : 1;
  const double radius = (options.interpolation == Interpolation::bilinear ? 1 : 2) * stretch;
  taps = static_cast<std::int64_t>(std::ceil(2 * radius));
  for (std::int64_t at = 0; at < size; ++at) {
    const double centre = (static_cast<double>(at) + 0.5) * scale;
    const auto first = static_cast<std::int64_t>(std::floor(centre - radius + 0.5));
    double total = 0;
    for (std::int64_t source = first; source < first + taps; ++source) {
      positions.push_back(std::clamp<std::int64_t>(source, 0, length - 1));
      const double distance = std::abs(static_cast<double>(source) + 0.5 - centre) / stretch;
      total += weights.emplace_back(
          options.antialias && source != positions.back() ? 0 : filter_at(distance, options));
    }
    for (double& weight : std::span(weights).last(taps)) weight /= total;
  }
}

Types Resize::infer(const Types& inputs) const {
  if (inputs.size() != 1 || source.size() != 2 || size.size() != 2)
    reject("expected one operand, and two heights and widths");
  TensorType type = inputs[0];
  require_floating(type);
  if (type.shape.size() != 4 || interpolation < 0 || interpolation > static_cast<int>(Interpolation::bicubic))
    reject("expected images and a known interpolation, found ", type, " and ", interpolation);
  for (const int axis : {2, 1}) {
    const std::int64_t wanted = (transposed ? source : size)[axis - 1];
    require_resizable(type, axis, wanted);
    if (type.shape[axis] != Dim((transposed ? size : source)[axis - 1]))
      reject("the images ", inputs[0].shape, " do not go with a resizing from ", source, " to ", size);
    type.shape[axis] = wanted;
  }
  return {type};
}

Tensors Resize::expand(const Tensors& inputs) const {
  const auto resized = [&](const Tensor& x) {
    return resize_axis(resize_axis(x, 2, size[1], options()), 1, size[0], options());
  };
  if (!transposed) return {resized(inputs[0])};
  const TensorType type = infer(types_of(inputs)).front();
  const Tensor anything = full(type.shape, 0, type.dtype);  // since the function is linear
  return backpropagate({resized(anything)}, inputs, {anything}, Node::of(anything).serial);
}

Tensors Resize::gradient(const Backward& backward) const {
  Resize other = *this;
  other.transposed = !transposed;
  return {apply_one(std::move(other), {backward.dy()})};
}

Tensor resize_axis(const Tensor& x, std::int64_t axis, std::int64_t size, const ResizeOptions& options) {
  const std::int64_t length = x.dim(axis).size();
  check_operands("resize", {x}, [&] {
    require_resizable(type_of(x), axis, size);
    if (options.interpolation != Interpolation::nearest) require_floating(type_of(x));
  });
  if (size == length) return x;
  if (size % length == 0 && options.interpolation != Interpolation::bicubic) {
    Shape shape = x.shape();
    shape[axis] = size;
    return reshape(spread(x, axis, size / length, options.interpolation), shape);
  }
  if (options.interpolation != Interpolation::nearest) return filtered_axis(x, axis, size, options);
  return take(x, constant(Array({size}, ResizeTaps(length, size, options).positions)), axis);
}

}  // namespace detail::inline libcore

Tensor resize(const Tensor& x, Size2d size, const ResizeOptions& options) {
  detail::require_images("resize", x);
  if (!is_floating(x.dtype()))
    return detail::resize_axis(detail::resize_axis(x, 2, size.width, options), 1, size.height, options);
  detail::Resize op;
  op.source = {x.dim(1).size(), x.dim(2).size()};
  op.size = {size.height, size.width};
  op.interpolation = static_cast<std::int64_t>(options.interpolation);
  op.antialias = options.antialias;
  return op.source == op.size ? x : detail::apply_one(std::move(op), {x});
}

}  // namespace lockstep
