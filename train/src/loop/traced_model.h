#pragma once

#include "execution/tracing.h"
#include "lockstep/detail/run_record.h"
#include "lockstep/detail/session.h"
#include "lockstep/detail/signature.h"

namespace lockstep::detail::inline libtrain {

/// A model function, traced and checked against its training data.
struct TracedModel {
  ModelData data;
  TrainGraph step;
  Graph summaries;
  SavedModel saved;  ///< what each checkpoint stores

  /// The step and the summaries together.
  Graph whole_graph() const;
  /// Of all that shapes the variables: their initializers, the step, and when its phases run.
  GraphChecksum checksum() const;
};

/// A resumed model keeps its signature, and a new one learns it. All ranks call it.
TracedModel trace_model(const Session& session, const ModelDefinition& definition, const Dataset& dataset,
                        const std::optional<Manifest>& resumed);
/// Restores the variables from the session's open checkpoint, or else initializes and warm-starts them.
void load_variables(Session& session, const TracedModel& model, bool resumes);
/// Initializes and warm-starts the variables, for the first time or again.
void start_variables(Session& session, const TracedModel& model);

}  // namespace lockstep::detail::inline libtrain
