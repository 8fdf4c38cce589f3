// What `type: model` makes of its outputs: the loss, the metrics and the predictions.
#pragma once

#include "lockstep/detail/layer_graph.h"
#include "lockstep/estimator.h"

namespace lockstep::detail::inline libjobs {

/// The values of `estimator.metrics`.
std::vector<std::string> metric_names();

/// All but the optimizer. `model` is the job's `estimator`.
EstimatorSpec spec_of_outputs(const Scope& scope, const Setting& model, const std::vector<Masked>& outputs,
                              const Features& features, const Features& labels);

}  // namespace lockstep::detail::inline libjobs
