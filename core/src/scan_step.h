#pragma once

#include "lockstep/detail/program.h"

namespace lockstep::detail::inline libcore {

/// Compiles a scan's body for `backend`, and gives the step that runs it over time. Of the node's outputs,
/// the step has only those that are `read`.
Step scan_step(const NodePtr& node, const std::set<ValueId>& read, const std::shared_ptr<Backend>& backend,
               CompileOptions options);

}  // namespace lockstep::detail::inline libcore
