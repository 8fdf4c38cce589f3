// Work on the checkpoint that a model directory serves, apart from the variables in training.
#pragma once

#include "run/evaluation.h"
#include "run/monitor.h"
#include "run/recalibration.h"

namespace lockstep::detail {

/// Replaces `stored`, the open checkpoint of a session that has no variables yet, by its recalibrated self.
void recalibrate_checkpoint(Session& session, const Manifest& stored, const Recalibration& recalibration);

Metrics evaluate_served(const RunConfig& config, const Evaluation& evaluation);

/// Lets a run resume although its best checkpoint has been damaged or removed. All ranks call it.
void forget_lost_best(const Session& session, Standing& standing);

/// Carries a stored standing over to a resumed run. Its best checkpoint is scored again, since the data, the
/// metric or the loss may have changed; if the score has, this returns that checkpoint's metrics. All ranks
/// call it.
std::optional<Metrics> resume_standing(const Session& session, const Monitor& monitor,
                                       const std::optional<Evaluation>& evaluation, Standing& standing);

}  // namespace lockstep::detail
