// `type: model`: a graph of layers written in the job, with one of Keras's losses.

#include <algorithm>

#include "job/estimator_types.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/transforms.h"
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

Loss loss_of(const Setting& model) { return make_loss(model["loss"], model["from_logits"].boolean()); }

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
  const Loss objective = loss_of(model);
  auto label = labels.begin();
  for (const auto& prediction : spec.predictions) {
    const Tensor& target = (label++)->tensor;
    const Tensor& output = prediction.second;
    const Tensor term = located(loss.where(), [&] { return mean(objective.function(target, output)); });
    spec.loss = spec.loss ? spec.loss + term : term;
    if (model["metrics"].items().empty()) continue;
    spec.metrics[outputs.size() == 1 ? "accuracy" : prediction.first + "_accuracy"] = located(
        model["metrics"].where(),
        [&] { return accuracy(target, output, objective.from_logits || objective.name.ends_with("hinge")); });
  }
  return spec;
}

/// A cross-entropy of the wrong kind of output trains badly, and shows nothing.
void check_output_activation(const Setting& model) {
  const Loss loss = loss_of(model);
  if (!loss.name.ends_with("crossentropy")) return;
  const std::vector<std::string> named = model["outputs"].texts();
  const Setting layers = model["layers"];
  for (const Setting& layer : layers.items()) {
    const bool is_output = named.empty()
                               ? &layer == &layers.items().back()
                               : layer["name"] && std::ranges::count(named, layer["name"].text()) > 0;
    if (!is_output || !layer["activation"]) continue;
    const std::string activation = layer["activation"].text();
    const bool probabilities = activation == "softmax" || activation == "sigmoid";
    if (probabilities != loss.from_logits) continue;
    layer.reject("this output's activation is ", activation, ", but ", loss.name,
                 " with from_logits: ", loss.from_logits ? "true" : "false",
                 probabilities ? " expects logits" : " expects a softmax or a sigmoid");
  }
}

void adapt(Setting& model, const data::Source& source) {
  const std::string loss = loss_of(model).name;
  if (!loss.ends_with("crossentropy") || loss.starts_with("sparse")) return;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_label)
      require_unit_interval(source, column, source.rows(), "for " + loss + " a label");
  }
}

Estimator make(const Setting& model, const Setting& optimizer, const RunConfig& config) {
  check_output_activation(model);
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
  return {{"model",
           {schema::required("layers", schema::list(layer_schema()).sized(1),
                             "The layers, each after its inputs."),
            schema::optional("outputs", schema::list(schema::text()).sized(1),
                             "Layer names. The default is the last layer."),
            schema::required("loss", loss_schema(), "Applied to every output, and summed."),
            schema::defaulted("from_logits", schema::boolean(), "false",
                              "Whether a cross-entropy is given logits."),
            schema::defaulted("metrics", schema::list(schema::choice({"accuracy"})), "[]",
                              "Reported by evaluation.")}},
          optimizer_schema(),
          make,
          adapt};
}

}  // namespace lockstep::detail
