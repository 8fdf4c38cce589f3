#pragma once

#include "gan/matrix.h"
#include "lockstep/gan_estimator.h"

namespace lockstep::detail::inline libestimators {

/// A FeatureExtractor, loaded. The ranks share its work, so all must make the same calls.
class Extractor {
 public:
  /// Each has a row for each sample.
  struct Reading {
    Matrix features;
    Matrix probabilities;  ///< empty unless the model classifies
  };

  /// Tries the model out, so that a fault shows now rather than at the first evaluation. `pixels` says
  /// whether the samples are images.
  Extractor(FeatureExtractor options, const RunConfig& config, bool pixels);

  bool classifies() const { return classifies_; }
  std::int64_t max_samples() const { return options_.max_samples; }
  /// Rejects a shape of one sample that cannot be fitted to the model.
  void check_fit(const Dims& sample) const;
  /// Images are in [0, 1].
  Reading read(const Array& samples) const;

 private:
  Dataset fitted(const Array& samples) const;
  Predictions predict(const Dataset& samples) const;
  Matrix probabilities_in(const Predictions& predictions) const;

  FeatureExtractor options_;
  Predictor model_;
  data::Column input_;
  bool pixels_;
  bool classifies_ = false;
};

}  // namespace lockstep::detail::inline libestimators
