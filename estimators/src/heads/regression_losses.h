// What a regression's logits mean, and what its errors cost.
#pragma once

#include <vector>

#include "lockstep/detail/column_encoding.h"
#include "lockstep/heads.h"

namespace lockstep::detail::inline libestimators {

/// Whether the logits are logarithms, so that no label may be negative.
bool is_logarithmic(RegressionLoss loss);

/// Rejects options that are out of range, or that belong to another loss.
void check_loss(const heads::RegressionOptions& options);

/// `scales` are those of the labels. The result is float64 and in their units, less their centres.
Tensor predicted_deviations(RegressionLoss loss, const std::vector<NumberScale>& scales,
                            const Tensor& logits);

struct ElementLosses {
  Tensor scaled;  ///< as the logits. Its gradient does not depend on the labels' unit
  Tensor unit;    ///< float64 [labels]: what brings `scaled` to the labels' units
};
/// `targets` are the labels as their encoding gives them.
ElementLosses element_losses(const heads::RegressionOptions& options, const std::vector<NumberScale>& scales,
                             const Tensor& logits, const Tensor& targets);

/// One figure of each label's scale, as float64.
Tensor each(const std::vector<NumberScale>& scales, double NumberScale::* figure);

}  // namespace lockstep::detail::inline libestimators
