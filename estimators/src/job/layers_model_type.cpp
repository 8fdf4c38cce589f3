// `type: model`: a graph of layers written in the job, with one of Keras's losses.

#include <algorithm>

#include "job/estimator_types.h"
#include "lockstep/detail/registries.h"
#include "lockstep/ops.h"

namespace lockstep::detail {
namespace {

Tensors outputs_of(const Scope& scope, const Setting& model, const Features& features) {
  std::vector<LayerValue> inputs;
  for (const Features::Feature& feature : features) inputs.push_back({feature.name, feature.tensor});
  const std::vector<LayerValue> values = build_layers(scope, model["layers"], std::move(inputs));
  if (!model["outputs"]) return {values.back().tensor};
  const Setting names = model["outputs"];
  Tensors outputs;
  for (const Setting& name : names.items()) outputs.push_back(find_value(values, name));
  return outputs;
}

/// Like Keras, it tells binary, one-hot and numbered labels apart by their shapes.
Metric accuracy(const Tensor& labels, const Tensor& output, bool from_logits) {
  if (output.rank() == 1 || output.dim(-1) == Dim(1))
    return metrics::accuracy(labels, greater(output, from_logits ? 0 : 0.5));
  return metrics::accuracy(labels.shape() == output.shape() ? argmax(labels) : labels, argmax(output));
}

EstimatorSpec layers_model(const Scope& scope, const Features& features, const Features& labels,
                           const Setting& model) {
  const Tensors outputs = outputs_of(scope, model, features);
  EstimatorSpec spec;
  for (const Tensor& output : outputs)
    spec.predictions.emplace_back(cat("output_", spec.predictions.size()), output);
  if (scope.mode() == Mode::predict) return spec;

  const Setting loss = model["loss"];
  if (labels.size() != outputs.size()) {
    loss.reject("the model has ", counted(std::ssize(outputs), "output"), ", but the data has ",
                counted(std::ssize(labels), "file"), " of labels");
  }
  const auto loss_of = std::ranges::find(loss_types(), loss.text(), &LossType::name)->function;
  const bool from_logits = model["from_logits"].boolean();
  auto label = labels.begin();
  for (const auto& prediction : spec.predictions) {
    const Tensor& target = (label++)->tensor;
    const Tensor& output = prediction.second;
    const Tensor term = located(loss.where(), [&] { return mean(loss_of(target, output, from_logits)); });
    spec.loss = spec.loss ? spec.loss + term : term;
    if (model["metrics"].items().empty()) continue;
    spec.metrics[outputs.size() == 1 ? "accuracy" : prediction.first + "_accuracy"] =
        located(model["metrics"].where(), [&] { return accuracy(target, output, from_logits); });
  }
  return spec;
}

Estimator make(const Setting& model, const Setting& optimizer, const RunConfig& config) {
  const auto model_fn = [model, rule = make_optimizer(optimizer)](
                            const Scope& scope, const Features& features, const Features& labels) {
    EstimatorSpec spec = layers_model(scope, features, labels, model);
    spec.optimizer = rule;
    return spec;
  };
  return {model_fn, config};
}

}  // namespace

EstimatorType layers_model_type() {
  std::vector<std::string> losses;
  for (const LossType& loss : loss_types()) losses.push_back(loss.name);
  return {{"model",
           {schema::required("layers", schema::list(layer_schema()).sized(1),
                             "The layers, each after its inputs."),
            schema::optional("outputs", schema::list(schema::text()).sized(1),
                             "Layer names. The default is the last layer."),
            schema::required("loss", schema::choice(losses), "Applied to every output, and summed."),
            schema::defaulted("from_logits", schema::boolean(), "false",
                              "Whether a cross-entropy is given logits."),
            schema::defaulted("metrics", schema::list(schema::choice({"accuracy"})), "[]",
                              "Reported by evaluation.")}},
          optimizer_schema(),
          make};
}

}  // namespace lockstep::detail
