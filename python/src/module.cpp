#include "bindings.h"

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace lockstep::python;
  module.doc() = "Lockstep's C++ API, as the rest of the package uses it.";
  module.attr("version") = LOCKSTEP_VERSION;
  nb::set_leak_warnings(false);  // communicators live until the process ends
  bind_errors_and_log(module);
  bind_tensors(module);
  bind_ops(module);
  bind_models(module);
  bind_data(module);
  bind_runs(module);
}
