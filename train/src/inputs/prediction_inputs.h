// The inputs that prediction_input() declares. A stored model has them only as leaves of its graph.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lockstep/detail/manifest.h"

namespace lockstep::detail::inline libtrain {

/// Rejects a name that was declared with two types.
std::vector<ModelInput> prediction_inputs(const Graph& graph);

/// While it lives, prediction_input() on this thread gives these inputs their sizes, not the declared ones.
class PredictionInputSizes {
 public:
  explicit PredictionInputSizes(const std::vector<ModelInput>& inputs);
  PredictionInputSizes(const PredictionInputSizes&) = delete;
  PredictionInputSizes& operator=(const PredictionInputSizes&) = delete;
  ~PredictionInputSizes();

 private:
  std::map<std::string, Dims> before_;
};

}  // namespace lockstep::detail::inline libtrain
