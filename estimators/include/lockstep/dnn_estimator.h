#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lockstep/activation.h"
#include "lockstep/heads.h"

namespace lockstep {

/// A learned vector for each number that has quantiles, which lets a network see steps and peaks in it.
struct NumberEmbedding {
  enum class Type : std::uint8_t { piecewise_linear, periodic };

  Type type = Type::piecewise_linear;
  std::int64_t dimension = 12;
  std::int64_t bins = 48;         ///< for piecewise_linear
  std::int64_t frequencies = 32;  ///< for periodic
  double frequency_scale = 5;     ///< the deviation of the first frequencies, in cycles over all quantiles
};

/// The names are those of TensorFlow's DNNEstimator, where it has them.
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
  std::vector<std::string> exclude = {};  ///< columns to leave out, if there are no feature columns
  std::optional<NumberEmbedding> number_embedding = {};
  /// The number of members. They share the hidden layers, and have their own input scales and last layers.
  std::int64_t ensemble = 1;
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
  std::vector<std::string> exclude = {};
  std::optional<NumberEmbedding> number_embedding = {};
  std::int64_t ensemble = 1;
  RegressionLoss loss = RegressionLoss::mean_squared_error;
  std::optional<double> huber_delta = {};
  std::optional<double> quantile = {};
};

/// A DnnEstimator with heads::regression(). It predicts `predictions`.
class DnnRegressor : public Estimator {
 public:
  DnnRegressor(const DnnRegressorOptions& options, RunConfig config);
};

}  // namespace lockstep
