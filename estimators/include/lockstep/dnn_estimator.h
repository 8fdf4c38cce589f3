#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/activation.h"
#include "lockstep/heads.h"

namespace lockstep {

/// The names are those of TensorFlow's DNNEstimator.
struct DnnEstimatorOptions {
  std::shared_ptr<const Head> head;
  std::vector<std::int64_t> hidden_units;
  std::vector<FeatureColumn> feature_columns = {};  ///< if there are none, they are chosen from the data
  Optimizer optimizer = {};                         ///< the default is Adagrad at 0.05
  Activation activation_fn = "relu";
  double dropout = 0;
  bool batch_norm = false;
  bool input_layer_partitioner = false;  ///< spreads the rows of every embedding table over the ranks
  WarmStart warm_start_from = {};        ///< in place of the config's
  std::optional<bool> day_first = {};    ///< for the date columns that do not say, chosen ones included
  /// The decay of a moving average of the weights, which then evaluates and predicts; 0 keeps none.
  double weight_average = 0;
};

/// A multi-layer perceptron between input_layer() and any head. Each hidden layer is dense with its
/// activation, then dropout, then batch norm.
class DnnEstimator : public Estimator {
 public:
  DnnEstimator(const DnnEstimatorOptions& options, RunConfig config);
};

/// As in DnnEstimatorOptions and heads::RegressionOptions.
struct DnnRegressorOptions {
  std::vector<std::int64_t> hidden_units;
  std::vector<FeatureColumn> feature_columns = {};
  std::vector<std::string> label = {};
  std::int64_t label_dimension = 0;
  bool standardize_label = true;
  std::string weight_column = {};
  Optimizer optimizer = {};
  Activation activation_fn = "relu";
  double dropout = 0;
  bool batch_norm = false;
  LossReduction loss_reduction = LossReduction::sum_over_batch_size;
  bool input_layer_partitioner = false;
  WarmStart warm_start_from = {};
  std::optional<bool> day_first = {};
  double weight_average = 0;
};

/// A DnnEstimator with heads::regression(). It predicts `predictions`.
class DnnRegressor : public Estimator {
 public:
  DnnRegressor(const DnnRegressorOptions& options, RunConfig config);
};

}  // namespace lockstep
