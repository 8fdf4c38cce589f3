// Keras's losses. Each reduces the last axis and keeps the others, so the usual objective is mean(loss(...)).
#pragma once

#include "lockstep/tensor.h"

namespace lockstep::losses {

// A cross-entropy takes probabilities unless `from_logits` is set. If they come straight from a softmax or a
// sigmoid, it uses the logits behind them, which is more accurate. `label_smoothing` is the share of each
// label that is spread evenly over the classes.

/// Cross-entropy for `labels` that are class numbers, with or without a last axis of 1.
Tensor sparse_categorical_crossentropy(const Tensor& labels, const Tensor& predictions,
                                       bool from_logits = false, double label_smoothing = 0);
Tensor categorical_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits = false,
                                double label_smoothing = 0);
Tensor binary_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits = false,
                           double label_smoothing = 0);

/// A focal cross-entropy weights each term by (1 - p) ^ gamma, where p is the probability of the true class.
struct FocalOptions {
  double alpha = 0.25;  ///< the weight of every class; in the binary loss, of class 1 if classes are balanced
  double gamma = 2;
  bool from_logits = false;
  double label_smoothing = 0;
  bool apply_class_balancing = false;  ///< binary only
};
Tensor sparse_categorical_focal_crossentropy(const Tensor& labels, const Tensor& predictions,
                                             const FocalOptions& options = {});
Tensor categorical_focal_crossentropy(const Tensor& labels, const Tensor& predictions,
                                      const FocalOptions& options = {});
Tensor binary_focal_crossentropy(const Tensor& labels, const Tensor& predictions,
                                 const FocalOptions& options = {});
Tensor kl_divergence(const Tensor& labels, const Tensor& predictions);

/// Hinge loss. A positive label is 1, and a negative label is 0 or -1.
Tensor hinge(const Tensor& labels, const Tensor& predictions);
Tensor squared_hinge(const Tensor& labels, const Tensor& predictions);
/// Multi-class hinge loss for one-hot `labels`.
Tensor categorical_hinge(const Tensor& labels, const Tensor& predictions);

Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions);
Tensor mean_absolute_error(const Tensor& labels, const Tensor& predictions);
Tensor mean_absolute_percentage_error(const Tensor& labels, const Tensor& predictions);
Tensor mean_squared_logarithmic_error(const Tensor& labels, const Tensor& predictions);
/// The Huber loss is quadratic for errors up to `delta`, and linear beyond.
Tensor huber(const Tensor& labels, const Tensor& predictions, double delta = 1);
Tensor log_cosh(const Tensor& labels, const Tensor& predictions);
Tensor poisson(const Tensor& labels, const Tensor& predictions);
/// The negated cosine similarity, so that -1 is best.
Tensor cosine_similarity(const Tensor& labels, const Tensor& predictions);

}  // namespace lockstep::losses
