#include "dnn/separate_dense.h"

#include <cmath>

#include "lockstep/initializers.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libestimators {

Tensor separate_dense(const Scope& scope, const Tensor& x, std::int64_t units, bool use_bias) {
  const std::int64_t parts = x.dim(1).size(), width = x.dim(2).size();
  const double bound = 1 / std::sqrt(static_cast<double>(width));
  const Variable kernel = scope.variable("kernel", {parts, width, units},
                                         {.initializer = initializers::random_uniform(-bound, bound)});
  Tensor result = einsum("bpw,pwu->bpu", {x, kernel.value()});
  if (!use_bias) return result;
  return result + scope.variable("bias", {parts, units}, {.initializer = initializers::zeros()}).value();
}

}  // namespace lockstep::detail::inline libestimators
