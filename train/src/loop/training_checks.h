// What is checked and said before the first step.
#pragma once

#include "lockstep/detail/fingerprints.h"
#include "lockstep/detail/model_data.h"
#include "lockstep/detail/session.h"
#include "lockstep/estimator.h"

namespace lockstep::detail::inline libtrain {

void require_positive(std::string_view name, std::int64_t value);
void require_batch_size(const Dataset& dataset);
void check_options(const RunConfig& config, const TrainOptions& options);

/// Adds the settings on which the ranks' collectives and results depend.
void describe(const RunConfig& config, Fingerprint& fingerprint);
void describe(const TrainOptions& options, Fingerprint& fingerprint);
void describe(const EvalOptions& options, Fingerprint& fingerprint);

/// A model that could be trained but never loaded would waste the run.
void check_served_variables(const SavedModel& model, Trace& training);

/// Rejects new features and words in the data of a resume, which could only leave them out.
void require_known_inputs(const data::Source& source, const ModelData& data);

/// Says what is about to run and how, on rank 0.
void announce(const Session& session, const TrainContext& run, const Dataset& dataset,
              const PlanReport& plan);
/// What the devices have to say of their work.
void log_activity(const Session& session);

}  // namespace lockstep::detail::inline libtrain
