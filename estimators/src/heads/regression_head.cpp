#include "heads/label_head.h"
#include "heads/regression_losses.h"
#include "lockstep/ops.h"

namespace lockstep {
namespace detail::inline libestimators {
namespace {

class RegressionHead final : public LabelHead {
 public:
  explicit RegressionHead(const heads::RegressionOptions& options)
      : LabelHead(
            options.name,
            {.kind = EncodingRule::Kind::target,
             .keys = options.label,
             // Standardised, small labels beside huge ones would lose the digits that a logarithm needs.
             .standardize = options.standardize_label && !is_logarithmic(options.loss),
             .count = options.label_dimension,
             .non_negative = is_logarithmic(options.loss)},
            options.weight_column, options.loss_reduction),
        options_(options) {
    check_loss(options);
  }

  std::int64_t logits_dimension(const Features& features) const override {
    return std::ssize(learned(features).scales);
  }

  EstimatorSpec spec(const Scope& scope, const Features& features, const Features& labels,
                     const Tensor& logits) const override {
    check_logits(features, logits);
    const std::vector<NumberScale>& scales = learned(features).scales;
    const Tensor center = each(scales, &NumberScale::center);
    const Tensor predicted = predicted_deviations(options_.loss, scales, logits);
    if (scope.mode() == Mode::predict) return {.predictions = {{"predictions", predicted + center}}};

    const auto part = [&](std::int64_t index) {
      return cast(reshape(slice(labels[label().name], 1, index, 1), logits.shape()), logits.dtype());
    };
    const Tensor targets = part(0);
    const Tensor present = part(1);
    const Tensor weights = row_weights(features, labels);
    // The loss has its value in the labels' units, and its gradient from the standardised labels.
    const auto [scaled, unit] = element_losses(options_, scales, logits, targets);
    const Tensor losses = scaled * present;
    const Tensor in_units = stop_gradient(product(losses, unit)) + (losses - stop_gradient(losses));
    const Tensor labelled = max(present, {1});
    EstimatorSpec spec = loss_spec(mean(in_units, {1}), product(labelled, weights));

    const Tensor counts = cast(product(present, weights ? expand_dims(weights, 1) : weights), DType::float64);
    const Tensor deviations = cast(targets, DType::float64) * each(scales, &NumberScale::spread);
    const Tensor errors = predicted - deviations;
    spec.metrics["average_loss"] = metrics::mean(options_.loss == RegressionLoss::mean_squared_error
                                                     ? square(errors)
                                                     : cast(losses, DType::float64) * unit,
                                                 counts);
    spec.metrics.merge(regression_metrics(errors, deviations, center, counts));
    return spec;
  }

 private:
  heads::RegressionOptions options_;
};

}  // namespace
}  // namespace detail::inline libestimators

std::shared_ptr<const Head> heads::regression(const RegressionOptions& options) {
  return std::make_shared<detail::RegressionHead>(options);
}

}  // namespace lockstep
