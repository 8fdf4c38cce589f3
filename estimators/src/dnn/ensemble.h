// Members that share their hidden layers, after TabM-mini (Gorishniy, Kotelnikov and Babenko).
#pragma once

#include "lockstep/heads.h"

namespace lockstep::detail::inline libestimators {

/// [batch, members, width]: the input of each member, under scales of its own.
Tensor member_inputs(const Scope& scope, const Tensor& x, std::int64_t members);

/// [batch, members, units]: the last layer, which is each member's own.
Tensor member_logits(const Scope& scope, const Tensor& hidden, std::int64_t units);

/// The head's spec for the members' mean logits. Training minimises the mean of the members' losses instead,
/// so that each must be right alone and they stay different.
EstimatorSpec ensemble_spec(const Head& head, const Scope& scope, const Features& features,
                            const Features& labels, const Tensor& logits);

}  // namespace lockstep::detail::inline libestimators
