// The parts of the module `lockstep._core`, each after those whose types it uses.
#pragma once

#include "casters.h"
#include "lockstep/job.h"

namespace lockstep::python {

void bind_errors_and_log(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_models(nb::module_& module);
void bind_data(nb::module_& module);
void bind_runs(nb::module_& module);

/// From None, a Source, or a list of columns as `(name, values, is_array)`.
Job::Data data_from(nb::handle given);

}  // namespace lockstep::python
