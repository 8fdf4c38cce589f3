#pragma once

#include "lockstep/gan_estimator.h"

namespace lockstep::detail::inline libestimators {

inline constexpr const char* kGenerator = "generator";
inline constexpr const char* kDiscriminator = "discriminator";

void require_weights(std::initializer_list<std::pair<const char*, double>> weights);
void require_share(const char* name, double value);
void check_loss_terms(const std::vector<LossTerm>& terms);

/// `loss` with the terms of one network, each of which is also logged.
Tensor with_loss_terms(const Scope& root, Tensor loss, const std::vector<LossTerm>& terms,
                       LossTerm::Network network, const GanSamples& samples);

}  // namespace lockstep::detail::inline libestimators
