#include "lockstep/metrics.h"

#include "lockstep/detail/registries.h"
#include "lockstep/ops.h"

namespace lockstep::metrics {
namespace {

using Totals = std::vector<Array>;

Tensor weighed(const Tensor& values, const Tensor& weights) {
  return weights ? values * cast(weights, values.dtype()) : values;
}

/// The weight of the ones in each class. Float32 keeps this fast, and counts a batch exactly.
Tensor count(const Tensor& flags, const Tensor& weights) {
  return sum(weighed(cast(flags, DType::float32), weights), {0});
}

Tensor hits(const Tensor& labels, const Tensor& predicted) {
  const Tensor flags = cast(predicted, DType::float32);
  return detail::labels_like(labels, flags) * flags;
}

/// A metric whose figures have the shape of its first state.
Metric shaped_like_state(Tensors state, std::function<Array(const Totals&)> figures) {
  if (state.front().rank() > 0) return {.state = std::move(state), .array_result = std::move(figures)};
  return {std::move(state), [figures](const Totals& totals) { return figures(totals).at(0); }};
}

Metric share(const Tensor& part, const Tensor& whole) {
  return shaped_like_state({part, whole}, [](const Totals& totals) {
    Array shares = totals[0];
    for (std::int64_t index = 0; index < shares.size(); ++index) {
      const double all = totals[1].at(index);
      shares.set(index, all == 0 ? 0 : shares.at(index) / all);
    }
    return shares;
  });
}

Metric total(const Tensor& state) {
  return shaped_like_state({state}, [](const Totals& totals) { return totals[0]; });
}

}  // namespace

Metric mean(const Tensor& values) { return metrics::mean(values, {}); }

Metric mean(const Tensor& values, const Tensor& weights) {
  const Tensor exact = cast(values, DType::float64);
  return share(sum(weighed(exact, weights)),
               weights ? sum(broadcast_to(cast(weights, DType::float64), values.shape()))
                       : element_count(values.shape(), DType::float64));
}

Metric accuracy(const Tensor& labels, const Tensor& predicted) { return accuracy(labels, predicted, {}); }

Metric accuracy(const Tensor& labels, const Tensor& predicted, const Tensor& weights) {
  const Tensor classes = cast(predicted, DType::float64);
  return metrics::mean(equal(detail::labels_like(labels, classes), classes), weights);
}

Metric precision(const Tensor& labels, const Tensor& predicted, const Tensor& weights) {
  return share(count(hits(labels, predicted), weights), count(predicted, weights));
}

Metric recall(const Tensor& labels, const Tensor& predicted, const Tensor& weights) {
  const Tensor positives = detail::labels_like(labels, predicted);
  return share(count(hits(labels, predicted), weights), count(positives, weights));
}

Metric f1_score(const Tensor& labels, const Tensor& predicted, const Tensor& weights) {
  const Tensor positives = detail::labels_like(labels, predicted);
  return share(2 * count(hits(labels, predicted), weights),
               count(positives, weights) + count(predicted, weights));
}

Metric support(const Tensor& labels, const Tensor& weights) { return total(count(labels, weights)); }

Metric confusion_matrix(const Tensor& labels, const Tensor& predicted, std::int64_t classes,
                        const Tensor& weights) {
  const Shape rows = {predicted.dim(0)};
  const Tensor column = weights ? expand_dims(broadcast_to(weights, rows), 1) : weights;
  return total(matmul(weighed(one_hot(reshape(labels, rows), classes), column),
                      one_hot(reshape(predicted, rows), classes), true));
}

}  // namespace lockstep::metrics
