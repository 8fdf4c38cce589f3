#pragma once

#include <optional>

#include "lockstep/predictor.h"

namespace lockstep::detail::inline libjobs {

/// A predictor that builds its model from the job in `config.model_dir`, and so takes other sizes than the
/// stored graph does. Empty unless the directory holds a job of `type: model`. All ranks of world() call it.
std::optional<Predictor> resizable_model(const RunConfig& config);

}  // namespace lockstep::detail::inline libjobs
