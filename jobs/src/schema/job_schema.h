#pragma once

#include "types/estimator_type.h"

namespace lockstep::detail::inline libjobs {

/// Applies the overrides, checks the job, and fills in its defaults.
Setting resolve_job(Setting job, const std::vector<std::string>& overrides);

/// Settings that a program wrote, under `key`. Their faults are named by key alone, since nobody sees the
/// lines.
Setting parse_program_yaml(std::string_view yaml, const std::string& key = {});

/// What a job of any estimator may hold, for editors and the manual.
Schema any_job_schema();

/// A model directory's job.yaml, migrated so that resolve_job() accepts it.
Setting read_stored_job(const std::string& text, const std::filesystem::path& model_dir);

}  // namespace lockstep::detail::inline libjobs
