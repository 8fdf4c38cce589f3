#include "lockstep/metrics.h"

#include "lockstep/detail/registries.h"
#include "lockstep/ops.h"

double lockstep::Metrics::at(const std::string& name) const {
  if (contains(name)) return figures_.at(name);
  std::vector<std::string> names;
  names.reserve(figures_.size());
  for (const auto& [known, value] : figures_) names.push_back(known);
  detail::reject("there is no metric '", name, "'; ", detail::suggest(name, names));
}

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
