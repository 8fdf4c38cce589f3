#include "lockstep/settings.h"

#include "job_data.h"
#include "keys/data_keys.h"
#include "lockstep/detail/layer_graph.h"
#include "lockstep/detail/registries.h"
#include "schema/job_reference.h"
#include "schema/job_schema.h"
#include "types/column_keys.h"
#include "types/head_keys.h"

namespace lockstep::settings {

using detail::parse_program_yaml;

std::string catalogue() { return detail::job_catalogue(); }

std::vector<LayerValue> layer(const Scope& scope, std::string_view yaml,
                              const std::map<std::string, LayerValue>& values) {
  std::vector<detail::ModelInputValue> inputs;
  inputs.reserve(values.size());
  for (const auto& [name, value] : values) inputs.push_back({name, {value.tensor, value.mask}});
  std::vector<LayerValue> outputs;
  for (const auto& [tensor, mask] :
       detail::build_layer(scope, detail::layer_schema().check(parse_program_yaml(yaml)), inputs))
    outputs.push_back({tensor, mask});
  return outputs;
}

Optimizer optimizer(std::string_view yaml) {
  return detail::make_optimizer(detail::optimizer_schema().check(parse_program_yaml(yaml, "optimizer")));
}

LearningRate learning_rate(std::string_view yaml) {
  return detail::make_learning_rate(
      detail::learning_rate_schema().check(parse_program_yaml(yaml, "schedule")));
}

Initializer initializer(std::string_view yaml) {
  return detail::make_initializer(parse_program_yaml(yaml, "initializer"));
}

Regularizer regularizer(std::string_view yaml) {
  return detail::make_regularizer(parse_program_yaml(yaml, "regularizer"));
}

Tensor loss(std::string_view yaml, const Tensor& labels, const Tensor& predictions) {
  return detail::make_loss(parse_program_yaml(yaml, "loss")).function(labels, predictions);
}

std::vector<FeatureColumn> feature_columns(std::string_view yaml) {
  return detail::make_feature_columns(
      detail::feature_columns_schema().check(parse_program_yaml(yaml, "feature_columns")));
}

std::shared_ptr<const Head> head(std::string_view yaml) {
  return detail::make_head(detail::head_schema().check(parse_program_yaml(yaml, "head")));
}

Dataset dataset(std::string_view yaml, const Job::Data& given) {
  return detail::open_dataset(detail::dataset_schema().check(parse_program_yaml(yaml, "data")), {}, given);
}

Dataset dataset_to_predict(const Predictor& model, std::string_view yaml, const Job::Data& given) {
  static const detail::Schema schema = detail::dataset_schema();
  return detail::open_data_to_predict(schema.check(parse_program_yaml(yaml, "data")), model, given);
}

}  // namespace lockstep::settings
