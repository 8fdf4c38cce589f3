#pragma once

#include "lockstep/detail/session.h"
#include "lockstep/hooks.h"

namespace lockstep::detail::inline libtrain {

/// A hook that runs the model's prediction graph on the variables as they are in training.
class ModelHook : public Hook {
 public:
  /// Called before the model directory is touched. It may not use collectives.
  virtual void prepare(const SavedModel& model) = 0;
  /// Called after each step and its checkpoint. Unlike the other events it is outside any agreement, so it
  /// may use collectives, and must fail on all ranks or on none.
  virtual void run_model(const Session& session, const SavedModel& model, std::int64_t step) = 0;
  bool waits_for_checkpoints() const override { return false; }
};

}  // namespace lockstep::detail::inline libtrain
