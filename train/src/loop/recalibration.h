#pragma once

#include "lockstep/detail/runner.h"
#include "lockstep/estimator.h"

namespace lockstep::detail::inline libtrain {

/// Replaces the moving statistics of batch norm by those of a whole data set. The model runs as it predicts,
/// without dropout, but each layer normalises as in training. Frozen layers stay as they are.
class Recalibration {
 public:
  /// Throws if the model has nothing to recalibrate.
  Recalibration(const ModelFn& model_fn, const Dataset& dataset, const std::vector<ModelInput>& features);

  /// Called by all ranks.
  void run(Session& session) const;
  /// Recalibrates `stored`, the open checkpoint of a session without variables, and replaces it on disk.
  void apply_to_checkpoint(Session& session, const Manifest& stored) const;

 private:
  struct Layer {
    std::string mean, variance;  ///< the variables
    bool is_ghost;
  };

  ModelData data_;
  std::vector<Layer> calls_;
  Graph graph_;  ///< gives a count, a mean and a variance for each call
};

}  // namespace lockstep::detail::inline libtrain
