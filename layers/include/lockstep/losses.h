// Keras's losses. Each reduces the last axis and keeps the others, so the usual objective is mean(loss(...)).
#pragma once

#include "lockstep/tensor.h"

namespace lockstep::losses {

// A cross-entropy takes probabilities unless `from_logits` is set. If they come straight from a softmax or a
// sigmoid, it uses the logits behind them, which is more accurate.

/// `labels` are class numbers, with or without a last axis of 1.
Tensor sparse_categorical_crossentropy(const Tensor& labels, const Tensor& predictions,
                                       bool from_logits = false);
Tensor categorical_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits = false);
Tensor binary_crossentropy(const Tensor& labels, const Tensor& predictions, bool from_logits = false);
Tensor mean_squared_error(const Tensor& labels, const Tensor& predictions);
Tensor mean_absolute_error(const Tensor& labels, const Tensor& predictions);

}  // namespace lockstep::losses
