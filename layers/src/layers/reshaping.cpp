#include "lockstep/layers/reshaping.h"

#include "layers/layer.h"
#include "lockstep/detail/ops/along_axis.h"

namespace lockstep::layers {
namespace {

using detail::reject;

void require_middle_axes(const Tensor& x, std::int64_t count) {
  if (x.rank() != count + 2)
    reject("expected an input with ", count + 2, " axes, the batch first and the channels last, found ",
           x.shape());
}

Shape with_first(Shape shape, std::size_t replaced, const Shape& first) {
  shape.erase(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(replaced));
  shape.insert(shape.begin(), first.begin(), first.end());
  return shape;
}

}  // namespace

Tensor flatten(const Tensor& x) { return reshape(x, {x.dim(0), -1}); }

Tensor reshape_examples(const Tensor& x, const Dims& target_shape) {
  return reshape(x, with_first(detail::shape_of(target_shape), 0, {x.dim(0)}));
}

Tensor permute(const Tensor& x, const Axes& dims) {
  Axes order = dims;
  order.insert(order.begin(), 0);
  return transpose(x, order);
}

Tensor repeat_vector(const Tensor& x, std::int64_t n) {
  detail::require_rank(x, 2, "[batch, features]");
  detail::require_positive("n", n);
  return broadcast_to(expand_dims(x, 1), {x.dim(0), n, x.dim(1)});
}

Tensor padding(const Tensor& x, const std::vector<Margin>& margins, Border border) {
  require_middle_axes(x, std::ssize(margins));
  Tensor result = x;
  for (std::int64_t axis = 1; const Margin& margin : margins)
    result = pad(result, axis++, margin.before, margin.after, border);
  return result;
}

Tensor zero_padding(const Tensor& x, const std::vector<Margin>& padding) {
  return layers::padding(x, padding, Border::zeros);
}

Tensor cropping(const Tensor& x, const std::vector<Margin>& margins) {
  require_middle_axes(x, std::ssize(margins));
  Tensor result = x;
  for (std::int64_t axis = 1; const auto& [before, after] : margins) {
    const std::int64_t size = x.dim(axis).size();
    if (before < 0 || after < 0 || before >= size - after)
      reject("cannot crop ", before, " and ", after, " from axis ", axis, " of ", x.shape());
    result = slice(result, axis++, before, size - before - after);
  }
  return result;
}

Tensor up_sampling(const Tensor& x, const Dims& size, Interpolation interpolation) {
  require_middle_axes(x, std::ssize(size));
  for (const std::int64_t factor : size) detail::require_positive("a size", factor);
  if (size.size() == 2)
    return resize(x, {x.dim(1).size() * size[0], x.dim(2).size() * size[1]}, {interpolation});
  Tensor result = x;
  for (std::int64_t axis = std::ssize(size); axis > 0; --axis)
    result = detail::resize_axis(result, axis, x.dim(axis).size() * size[axis - 1], {interpolation});
  return result;
}

Tensor time_distributed(const Tensor& x, const std::function<Tensor(const Tensor&)>& layer) {
  if (x.rank() < 3) reject("expected an input of [batch, time, ...] with 3 axes or more, found ", x.shape());
  const Tensor steps = layer(reshape(x, with_first(x.shape(), 2, {-1})));
  return reshape(steps, with_first(steps.shape(), 1, {x.dim(0), x.dim(1)}));
}

}  // namespace lockstep::layers
