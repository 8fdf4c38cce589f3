#include <cmath>

#include "heads/label_head.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

/// One field of each label's scale, as float64.
Tensor each(const ColumnEncoding& encoding, double NumberScale::* field) {
  std::vector<double> values;
  values.reserve(encoding.scales.size());
  for (const NumberScale& scale : encoding.scales) values.push_back(scale.*field);
  return constant(Array({std::ssize(values)}, values));
}

/// The share of the labels' variance that the model explains. `deviations` are the labels less any constant.
Metric r2_score(const Tensor& errors, const Tensor& deviations, const Tensor& weights) {
  const auto result = [](const std::vector<Array>& totals) {
    double variation = totals[1].at(0);
    for (std::int64_t at = 0; at < totals[2].size(); ++at) {
      if (totals[3].at(at) > 0) variation -= totals[2].at(at) * totals[2].at(at) / totals[3].at(at);
    }
    return 1 - totals[0].at(0) / variation;
  };
  return {{sum(weights * square(errors)), sum(weights * square(deviations)), sum(weights * deviations, {0}),
           sum(weights, {0})},
          result};
}

class RegressionHead final : public LabelHead {
 public:
  explicit RegressionHead(const heads::RegressionOptions& options)
      : LabelHead(options.name,
                  {.kind = EncodingRule::Kind::target,
                   .keys = options.label,
                   .standardize = options.standardize_label,
                   .count = options.label_dimension},
                  options.weight_column, options.loss_reduction) {}

  std::int64_t logits_dimension(const Features& features) const override {
    return std::ssize(learned(features).scales);
  }

  EstimatorSpec spec(const Scope& scope, const Features& features, const Features& labels,
                     const Tensor& logits) const override {
    check_logits(features, logits);
    const Tensor center = each(learned(features), &NumberScale::center);
    const Tensor spread = each(learned(features), &NumberScale::spread);
    // Float32 would round a label such as 1e9 + 0.5 away.
    const Tensor predictions = cast(logits, DType::float64) * spread + center;
    if (scope.mode() == Mode::predict) return {.predictions = {{"predictions", predictions}}};

    const auto part = [&](std::int64_t index) {
      return cast(reshape(slice(labels[label().name], 1, index, 1), logits.shape()), logits.dtype());
    };
    const Tensor targets = part(0);
    const Tensor present = part(1);
    const Tensor weights = row_weights(features, labels);
    // The loss has its value in the labels' units, and its gradient from the standardised labels.
    const Tensor squares = square(logits - targets) * present;
    const Tensor in_units =
        stop_gradient(product(squares, square(spread))) + (squares - stop_gradient(squares));
    const Tensor labelled = max(present, {1});
    EstimatorSpec spec = loss_spec(mean(in_units, {1}), product(labelled, weights));

    const Tensor counts = cast(product(present, weights ? expand_dims(weights, 1) : weights), DType::float64);
    const Tensor deviations = cast(targets, DType::float64) * spread;
    const Tensor errors = cast(logits, DType::float64) * spread - deviations;
    const Metric squared = spec.metrics["average_loss"] = metrics::mean(square(errors), counts);
    const auto root = [mean = squared.result](const std::vector<Array>& totals) {
      return std::sqrt(mean(totals));
    };
    spec.metrics.insert({{"label/mean", metrics::mean(deviations + center, counts)},
                         {"prediction/mean", metrics::mean(predictions, counts)},
                         {"mean_absolute_error", metrics::mean(abs(errors), counts)},
                         {"root_mean_squared_error", {squared.state, root}},
                         {"r2_score", r2_score(errors, deviations, counts)}});
    return spec;
  }
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<const Head> heads::regression(const RegressionOptions& options) {
  return std::make_shared<detail::RegressionHead>(options);
}

}  // namespace lockstep
