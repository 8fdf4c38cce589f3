#pragma once

#include "execution/tracing.h"
#include "lockstep/detail/session.h"

namespace lockstep::detail::inline libtrain {

/// The model that the config's `warm_start_from` names, unless that is nothing or only weights. All ranks
/// call it.
std::optional<SavedModel> warm_start_model(const Session& session);

/// Overwrites the initialized variables that the config's `warm_start_from` selects. All ranks call it, and
/// rank 0 alone reads the source. A pattern that selects nothing is an error, and so is a variable that the
/// source lacks or has in another shape, or one whose input or classes mean something else in the source.
void warm_start(const Session& session, const TrainGraph& traced, const SavedModel& model);

}  // namespace lockstep::detail::inline libtrain
