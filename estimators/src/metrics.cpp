#include "lockstep/metrics.h"

#include "lockstep/detail/registries.h"
#include "lockstep/ops.h"

namespace lockstep::metrics {

Metric mean(const Tensor& values) {
  return {{sum(cast(values, DType::float64)), element_count(values.shape(), DType::float64)},
          [](const std::vector<Array>& totals) { return totals[0].at(0) / totals[1].at(0); }};
}

Metric accuracy(const Tensor& labels, const Tensor& predicted) {
  const Tensor classes = cast(predicted, DType::float64);
  return metrics::mean(equal(detail::labels_like(labels, classes), classes));
}

}  // namespace lockstep::metrics
