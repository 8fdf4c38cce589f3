#include "dnn/ensemble.h"

#include "dnn/separate_dense.h"
#include "lockstep/detail/trace.h"
#include "lockstep/initializers.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libestimators {

Tensor member_inputs(const Scope& scope, const Tensor& x, std::int64_t members) {
  const Scope own = scope.in("ensemble");
  const OriginGuard origin(origin_in(own));
  const Variable scales =
      own.variable("scales", {members, x.dim(1).size()}, {.initializer = initializers::random_normal(0, 1)});
  Tensor result = expand_dims(x, 1) * scales.value();
  Trace::of(own).record_layer(own, "ensemble", result);
  return result;
}

Tensor member_logits(const Scope& scope, const Tensor& hidden, std::int64_t units) {
  const Scope own = scope.in("logits");
  const OriginGuard origin(origin_in(own));
  Tensor result = separate_dense(own, hidden, units, true);
  Trace::of(own).record_layer(own, "dense", result);
  return result;
}

EstimatorSpec ensemble_spec(const Head& head, const Scope& scope, const Features& features,
                            const Features& labels, const Tensor& logits) {
  EstimatorSpec spec = head.spec(scope, features, labels, mean(logits, {1}));
  if (scope.mode() != Mode::train) return spec;
  Tensors losses(logits.dim(1).size());
  for (std::int64_t member = 0; member < std::ssize(losses); ++member)
    losses[member] = head.spec(scope, features, labels, squeeze(slice(logits, 1, member, 1), {1})).loss;
  spec.loss = mean(stack(losses, 0));
  return spec;
}

}  // namespace lockstep::detail::inline libestimators
