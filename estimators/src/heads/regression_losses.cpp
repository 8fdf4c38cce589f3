#include "heads/regression_losses.h"

#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libestimators {
namespace {

/// What a logarithmic model predicts for logits of 0: the training labels' mean, unless they are all 0.
Tensor typical(const std::vector<NumberScale>& scales) {
  const Tensor mean = each(scales, &NumberScale::fill);
  return select(greater(mean, 0), mean, 1 + mean);
}

Tensor huber(const Tensor& errors, const Tensor& delta) {
  const Tensor near = minimum(abs(errors), delta);
  return near * (abs(errors) - 0.5 * near);
}

/// Of the predictions exp(`logits`).
Tensor poisson_deviance(const Tensor& logits, const Tensor& labels) {
  const Tensor logarithms = log(select(greater(labels, 0), labels, 1 + labels));
  return 2 * (labels * (logarithms - logits - 1) + exp(logits));
}

}  // namespace

Tensor each(const std::vector<NumberScale>& scales, double NumberScale::* figure) {
  std::vector<double> values;
  values.reserve(scales.size());
  for (const NumberScale& scale : scales) values.push_back(scale.*figure);
  return constant(Array({std::ssize(values)}, values));
}

bool is_logarithmic(RegressionLoss loss) {
  return loss == RegressionLoss::poisson || loss == RegressionLoss::mean_squared_logarithmic_error;
}

void check_loss(const heads::RegressionOptions& options) {
  if (options.huber_delta && options.loss != RegressionLoss::huber)
    reject("huber_delta is for the loss huber");
  if (options.quantile && options.loss != RegressionLoss::quantile)
    reject("quantile is for the loss quantile");
  if (const double delta = options.huber_delta.value_or(1); !(delta > 0))
    reject("expected a huber_delta above 0, found ", delta);
  if (const double share = options.quantile.value_or(0.5); !(share > 0) || share >= 1)
    reject("expected a quantile above 0 and below 1, found ", share);
}

Tensor predicted_deviations(RegressionLoss loss, const std::vector<NumberScale>& scales,
                            const Tensor& logits) {
  // Float32 would round a label such as 1e9 + 0.5 away.
  const Tensor wide = cast(logits, DType::float64);
  if (loss == RegressionLoss::poisson) return typical(scales) * exp(wide);
  if (loss == RegressionLoss::mean_squared_logarithmic_error)
    return maximum((1 + typical(scales)) * exp(wide) - 1, 0);
  return wide * each(scales, &NumberScale::spread);
}

ElementLosses element_losses(const heads::RegressionOptions& options, const std::vector<NumberScale>& scales,
                             const Tensor& logits, const Tensor& targets) {
  const auto narrow = [&](const Tensor& x) { return cast(x, logits.dtype()); };
  const Tensor spread = each(scales, &NumberScale::spread);
  switch (options.loss) {
    case RegressionLoss::huber: {
      const Tensor delta =
          options.huber_delta ? narrow(*options.huber_delta / spread) : full({}, 1, logits.dtype());
      return {huber(logits - targets, delta), square(spread)};
    }
    case RegressionLoss::quantile: {
      const double share = options.quantile.value_or(0.5);
      return {maximum(share * (targets - logits), (share - 1) * (targets - logits)), spread};
    }
    case RegressionLoss::poisson:
      return {poisson_deviance(logits, targets / narrow(typical(scales))), typical(scales)};
    case RegressionLoss::mean_squared_logarithmic_error: {
      // No prediction is below 0, but a logit that lies there must still learn.
      const Tensor free = logits + narrow(log1p(typical(scales)));
      return {square(free + stop_gradient(relu(-free)) - log1p(targets)), full({}, 1, DType::float64)};
    }
    case RegressionLoss::mean_squared_error: break;
  }
  return {square(logits - targets), square(spread)};
}

}  // namespace lockstep::detail::inline libestimators
