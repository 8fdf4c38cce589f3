// The metrics of the heads, for any model that has their kind of output. `weights` may be empty.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "lockstep/metrics.h"

namespace lockstep::detail::inline libestimators {

using NamedMetrics = std::map<std::string, Metric>;

/// `ids`, `predicted` and `weights` are [batch]. Of two classes, `positive` is the one that `precision` and
/// its like are about, and `scores` [batch, 2] rank the rows.
NamedMetrics class_metrics(const Tensor& ids, const Tensor& predicted, const Tensor& scores,
                           const Tensor& weights, const std::vector<std::string>& names,
                           std::int64_t positive);

/// `flags`, `predicted` and `scores` are [batch, classes], and `weights` [batch].
NamedMetrics multi_label_metrics(const Tensor& flags, const Tensor& predicted, const Tensor& scores,
                                 const Tensor& weights);

/// All but `center` are float64 [batch, labels], and `counts` is never empty. `deviations` are the labels
/// less `center`, which may be any constant, and `errors` are the predictions less the labels.
NamedMetrics regression_metrics(const Tensor& errors, const Tensor& deviations, const Tensor& center,
                                const Tensor& counts);

/// Either may be empty, and then counts as 1.
Tensor product(const Tensor& a, const Tensor& b);

/// The number of the class that the value of `key` names, by spelling or else by value.
std::int64_t class_named(const std::vector<std::string>& classes, const std::string& name, const char* key);

/// One for each class, or empty if none is given.
Tensor weights_of_classes(const std::map<std::string, double>& given,
                          const std::vector<std::string>& classes);

}  // namespace lockstep::detail::inline libestimators
