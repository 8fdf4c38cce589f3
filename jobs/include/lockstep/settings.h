// The parts of a model, written as a job writes them. Each `yaml` is one map, such as "{type: adam}". This is
// how a binding for another language offers every layer and key without restating them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/heads.h"
#include "lockstep/job.h"

namespace lockstep::settings {

/// JSON that lists, for each family such as `layers` or `optimizers`, its types with their keys.
std::string catalogue();

struct LayerValue {
  Tensor tensor;
  Tensor mask = {};  ///< covers the tensor's first axes, false on padding
};
/// Builds one layer, and returns all its outputs. Its `inputs` and other keys name `values`.
std::vector<LayerValue> layer(const Scope& scope, std::string_view yaml,
                              const std::map<std::string, LayerValue>& values);

Optimizer optimizer(std::string_view yaml);
LearningRate learning_rate(std::string_view yaml);
Initializer initializer(std::string_view yaml);
Regularizer regularizer(std::string_view yaml);
/// The loss of each example.
Tensor loss(std::string_view yaml, const Tensor& labels, const Tensor& predictions);
/// `yaml` is a list.
std::vector<FeatureColumn> feature_columns(std::string_view yaml);
/// `yaml` is one head, or a list of them.
std::shared_ptr<const Head> head(std::string_view yaml);

/// As a job's `data.train`, in its natural order and not batched.
Dataset dataset(std::string_view yaml, const Job::Data& given = {});
/// The same, read as the model's training data was: with its missing words, or at its size of pictures.
Dataset dataset_to_predict(const Predictor& model, std::string_view yaml, const Job::Data& given = {});

}  // namespace lockstep::settings
