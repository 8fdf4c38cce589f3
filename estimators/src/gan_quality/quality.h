// The figures by which an evaluation judges generated samples. None depends on the batch size or the ranks.
#pragma once

#include <map>
#include <memory>

#include "gan_quality/extractor.h"
#include "lockstep/metrics.h"

namespace lockstep::detail::inline libestimators {

inline constexpr const char* kDiversity = "diversity";

/// The mean distance between two generated samples, over that between a generated and a real one, all three
/// with the same conditions. A perfect generator has 1, and one that ignores its noise 0.
Metric diversity(const Tensor& real, const Tensor& fake, const Tensor& other_fake);

/// Between patches of `images` at several scales, after Karras et al. (2018); else between whole samples.
Metric sliced_wasserstein(const Tensor& real, const Tensor& fake, bool images);

/// The Fréchet and kernel distances, precision and recall, and the classifier score of an extractor that
/// classifies.
std::map<std::string, Metric> feature_metrics(const std::shared_ptr<const Extractor>& extractor,
                                              const Tensor& real, const Tensor& fake);

}  // namespace lockstep::detail::inline libestimators
