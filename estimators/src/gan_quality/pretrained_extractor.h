#pragma once

#include "lockstep/gan_estimator.h"

namespace lockstep::detail::inline libestimators {

struct PretrainedExtractor {
  Predictor model;  ///< from colour images of any size in [0, 1], to `features`
  bool is_standard_fid;
};

/// Empty if `options.model` is one that Predictor::load() opens. All ranks call it.
std::optional<PretrainedExtractor> open_pretrained_extractor(const FeatureExtractor& options,
                                                             const RunConfig& config);

}  // namespace lockstep::detail::inline libestimators
