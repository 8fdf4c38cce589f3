#pragma once

#include <functional>

#include "lockstep/predictor.h"
#include "run/runner.h"

namespace lockstep {

struct Predictor::State {
  /// `adapt` turns the stored model into the one to run.
  State(const RunConfig& config, const std::function<detail::SavedModel(detail::SavedModel)>& adapt);

  detail::Session session;
  detail::SavedModel model;
  std::vector<detail::ModelInput> features;  ///< those that the graph reads
  detail::Runner runner;
};

}  // namespace lockstep
