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
    spec.metrics["average_loss"] = metrics::mean(square(errors), counts);
    spec.metrics.merge(regression_metrics(errors, deviations, center, counts));
    return spec;
  }
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<const Head> heads::regression(const RegressionOptions& options) {
  return std::make_shared<detail::RegressionHead>(options);
}

}  // namespace lockstep
