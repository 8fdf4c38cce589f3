#include "models/gan/spectral_norm.h"

#include "lockstep/detail/trace.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"

namespace lockstep::detail {
namespace {

constexpr double kTiny = 1e-12;

Tensor direction_of(const Tensor& vector) {
  return stop_gradient(vector / maximum(sqrt(sum(square(vector))), kTiny));
}

Tensor normalized(const Scope& root, const Variable& kernel) {
  const Tensor value = kernel.value();
  const Tensor matrix = reshape(value, {-1, value.dim(-1)});
  const Variable right =
      root.in(kernel.name(), Reuse::automatic)
          .variable("singular_vector", {1, value.dim(-1)}, value.dtype(),
                    {.initializer = initializers::random_normal(0, 1), .trainable = false});
  const Tensor left = direction_of(matmul(right.value(), matrix, false, true));
  const Tensor image = matmul(left, matrix);
  const Tensor next = direction_of(image);
  const Tensor largest = sum(image * next);
  // A kernel of zeros has no direction to follow, and is left as it is.
  const Tensor has_direction = greater(largest, kTiny);
  right.assign(select(has_direction, next, right.value()));
  return value * (1 / select(has_direction, largest, 1));
}

class FilterGuard {
 public:
  FilterGuard(Trace& trace, Trace::WeightFilter filter) : trace_(trace) {
    trace_.set_weight_filter(std::move(filter));
  }
  FilterGuard(const FilterGuard&) = delete;
  FilterGuard& operator=(const FilterGuard&) = delete;
  ~FilterGuard() { trace_.set_weight_filter({}); }

 private:
  Trace& trace_;
};

}  // namespace

Tensor SpectralNorm::around(const Scope& scope, const std::function<Tensor()>& network) {
  const FilterGuard guard(Trace::of(scope), [&](const Variable& weight) {
    if (!weight.name().ends_with("kernel")) return weight.value();
    Tensor& known = normalized_[weight.value()];
    if (!known) known = normalized(scope.root(), weight);
    return known;
  });
  return network();
}

}  // namespace lockstep::detail
