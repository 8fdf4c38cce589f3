#pragma once

#include "lockstep/detail/session.h"

namespace lockstep::detail::inline libtrain {

/// Copies the session's variables into a checkpoint, which rank 0 gets and may then commit. All ranks call
/// it. With `only_partitioned`, the caller writes the others. Throws DivergenceError if a variable is not
/// finite.
std::unique_ptr<CheckpointDraft> draft_checkpoint(const Session& session,
                                                  const std::filesystem::path& model_dir,
                                                  const Progress& progress, const SavedModel& model,
                                                  bool only_partitioned = false);

}  // namespace lockstep::detail::inline libtrain
