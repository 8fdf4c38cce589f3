#pragma once

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libcore {

/// Compiles a scan's body for `backend`, and returns the step that loops over time. The step has only the
/// node's outputs that are in `read`.
Step scan_step(const NodePtr& node, const std::set<ValueId>& read, const std::shared_ptr<Backend>& backend,
               CompileOptions options);

}  // namespace lockstep::detail::inline libcore
