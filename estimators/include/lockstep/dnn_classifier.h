#pragma once

#include <cstdint>
#include <vector>

#include "lockstep/activation.h"
#include "lockstep/estimator.h"

namespace lockstep {

/// The names are those of TensorFlow's DNNClassifier.
struct DnnClassifierOptions {
  std::vector<std::int64_t> hidden_units;
  std::int64_t n_classes = 2;
  Optimizer optimizer = {};
  Activation activation_fn = "relu";
  double dropout = 0;
  bool batch_norm = false;
};

/// A multi-layer perceptron on all features, flattened and joined in the order of their names. The one label
/// is a class number. It predicts `class_ids`, `probabilities` and `logits`; with two classes there is one
/// logit, and its `logistic` too.
class DnnClassifier : public Estimator {
 public:
  DnnClassifier(const DnnClassifierOptions& options, RunConfig config);
};

}  // namespace lockstep
