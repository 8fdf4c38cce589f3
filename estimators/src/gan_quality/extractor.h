#pragma once

#include "gan_quality/matrix.h"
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
  bool is_standard_fid() const { return is_standard_fid_; }
  /// Without the folders of a path.
  const std::string& name() const { return name_; }
  std::int64_t max_samples() const {
    return options_.max_samples.value_or(is_standard_fid_ ? 50'000 : 10'000);
  }
  /// Rejects a shape of one sample that cannot be fitted to the model.
  void check_fit(const Dims& sample) const;
  /// Images are in [0, 1].
  Reading read(const Array& samples) const;

 private:
  void open(const RunConfig& run);
  void try_out();
  Dataset fitted(const Array& samples) const;
  Predictions predict(const Dataset& samples) const;
  Matrix probabilities_in(const Predictions& predictions) const;

  FeatureExtractor options_;
  std::string name_;
  std::optional<Predictor> model_;
  data::Column input_;
  bool pixels_;
  bool classifies_ = false, is_standard_fid_ = false;
};

}  // namespace lockstep::detail::inline libestimators
