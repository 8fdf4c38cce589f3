#pragma once

#include "lockstep/detail/session.h"

namespace lockstep::detail::inline libtrain {

/// Gives the session's declared variables their first values. Each rank computes its own rows of a
/// partitioned one, unless a row depends on others. All ranks call it.
void run_initializers(const Session& session, const Graph& initialization);

}  // namespace lockstep::detail::inline libtrain
