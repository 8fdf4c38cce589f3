// A step updates the variables in place, so a bad one destroys the state before it. Keeping a copy would slow
// every step. Since training is deterministic, a replay from an earlier state finds that state again.
#pragma once

#include <functional>

#include "loop/step_programs.h"

namespace lockstep::detail::inline libtrain {

/// An earlier state of a run, and the batches since. All ranks call its functions, which fail on all or none.
struct History {
  std::int64_t first_step = 0;  ///< the steps completed in that state
  /// Sets the variables to that state, and starts the batches again.
  std::function<void()> rewind;
  std::function<const Batch&()> next_batch;
};

struct Replay {
  std::int64_t good_step = 0;            ///< the last step that left all variables finite and had no fault
  std::optional<DataPosition> position;  ///< after that step, unless it is the history's first
  std::string finding;                   ///< a sentence that names the first bad op
  double first_weight = 0, last_weight = 0;  ///< the largest magnitudes, in the history and after `good_step`

  /// Such weights are finite, but nothing could be learned from them.
  bool has_exploded() const { return last_weight > 1000 * std::max(first_weight, 1.0); }
};

/// Whether the latest step has failed, or some variable is not finite. All ranks call it.
bool has_diverged(const Session& session, const TracedModel& model, const StepPrograms& programs);

/// Finds the first bad step, at most `failed_step`, and leaves the variables as they were before it.
Replay replay(const Session& session, const TracedModel& model, StepPrograms& programs,
              const History& history, std::int64_t failed_step);

}  // namespace lockstep::detail::inline libtrain
