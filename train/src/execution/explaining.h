#pragma once

#include "lockstep/detail/explained_step.h"
#include "lockstep/detail/session.h"
#include "lockstep/explanation.h"

namespace lockstep::detail::inline libtrain {

Explanation explain(ExplainedStep step, const Graph& graph, const std::vector<ModelInput>& inputs,
                    Target target, const ExplainOptions& options);

}  // namespace lockstep::detail::inline libtrain
