#pragma once

#include "job/estimator_types.h"

namespace lockstep::detail {

/// Applies the overrides, checks the job, and fills in its defaults.
Setting resolve_job(Setting job, const std::vector<std::string>& overrides);

/// What a job of any estimator may hold, for editors and the manual.
Schema any_job_schema();

/// The entry for a resolved job's `estimator.type`.
const EstimatorType& estimator_type(const Setting& job);

}  // namespace lockstep::detail
