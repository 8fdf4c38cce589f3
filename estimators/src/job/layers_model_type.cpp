// `type: model`: a Keras file, or a graph of layers written in the job, with one of Keras's losses.

#include <algorithm>

#include "job/estimator_types.h"
#include "lockstep/detail/keras_import.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/ops.h"
#include "models/model_inputs.h"

namespace lockstep::detail {
namespace {

Loss loss_of(const Setting& model) { return make_loss(model["loss"], model["from_logits"].boolean()); }

std::vector<Masked> build_from_layers(const Scope& scope, const Setting& model, const Features& features) {
  const bool names_inputs = static_cast<bool>(model["layers"].items().front()["inputs"]);
  const Tensors tensors = for_places(scope, features, names_inputs ? features.size() : 1);
  std::vector<ModelInputValue> inputs;
  for (auto feature = features.begin(); const Tensor& x : tensors)
    inputs.push_back({tensors.size() == features.size() ? (feature++)->name : "features",
                      {x.rank() == 1 ? expand_dims(x, 1) : x}});
  return build_model(scope, model, inputs, {.freeze = model["freeze"].texts()});
}

/// One for what is not padding, in the shape of `values`; empty without a mask.
Tensor weights_for(const Tensor& values, const Tensor& mask) {
  if (!mask) return {};
  Shape shape = mask.shape();
  if (mask.rank() < values.rank()) shape.resize(values.rank(), 1);
  return broadcast_to(reshape(cast(cast(mask, DType::boolean), values.dtype()), shape), values.shape());
}

Tensor mean_without_padding(const Tensor& values, const Tensor& mask) {
  const Tensor weights = weights_for(values, mask);
  return weights ? sum(values * weights) / maximum(sum(weights), 1) : mean(values);
}

/// Like Keras, it tells binary, one-hot and numbered labels apart by their shapes.
Metric accuracy(const Tensor& labels, const Masked& masked, bool from_logits) {
  const Tensor& output = masked.tensor;
  const bool is_binary = output.rank() == 1 || output.dim(-1) == Dim(1);
  const Tensor predicted =
      cast(is_binary ? greater(output, from_logits ? 0 : 0.5) : argmax(output), DType::float64);
  const Tensor truth =
      labels_like(!is_binary && labels.shape() == output.shape() ? argmax(labels) : labels, predicted);
  const Tensor hits = cast(equal(truth, predicted), DType::float64);
  const Tensor weights = masked.mask ? weights_for(hits, masked.mask) : full(hits.shape(), 1, hits.dtype());
  return {{sum(hits * weights), sum(weights)},
          [](const std::vector<Array>& totals) { return totals[0].at(0) / totals[1].at(0); }};
}

EstimatorSpec spec_of(const Scope& scope, const std::vector<Masked>& outputs, const Features& labels,
                      const Setting& model) {
  EstimatorSpec spec;
  for (const Masked& output : outputs)
    spec.predictions.emplace_back(cat("output_", spec.predictions.size()), output.tensor);
  if (scope.mode() == Mode::predict) return spec;

  const Setting loss = model["loss"];
  const Tensors targets = for_places(scope, labels, outputs.size());
  if (targets.size() != outputs.size()) {
    loss.reject("the model has ", counted(std::ssize(outputs), "output"), ", but the data has ",
                counted(std::ssize(labels), "file"), " of labels");
  }
  const Loss objective = loss_of(model);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Masked& output = outputs[index];
    const Tensor term = located(loss.where(), [&] {
      return mean_without_padding(objective.function(targets[index], output.tensor), output.mask);
    });
    spec.loss = spec.loss ? spec.loss + term : term;
    if (model["metrics"].items().empty()) continue;
    spec.metrics[outputs.size() == 1 ? "accuracy" : spec.predictions[index].first + "_accuracy"] =
        located(model["metrics"].where(), [&] {
          return accuracy(targets[index], output, objective.from_logits || objective.name.ends_with("hinge"));
        });
  }
  return spec;
}

/// A cross-entropy of the wrong kind of output trains badly, and shows nothing.
void check_output_activation(const Setting& graph, const Loss& loss, const Setting& place) {
  if (!loss.name.ends_with("crossentropy")) return;
  const std::vector<std::string> named = graph["outputs"].texts();
  const Setting layers = graph["layers"];
  for (const Setting& layer : layers.items()) {
    const bool is_output = named.empty()
                               ? &layer == &layers.items().back()
                               : layer["name"] && std::ranges::count(named, layer["name"].text()) > 0;
    if (!is_output || !layer["activation"].is_scalar()) continue;
    const std::string activation = layer["activation"].text();
    const bool probabilities = activation == "softmax" || activation.ends_with("sigmoid");
    if (probabilities != loss.from_logits) continue;
    (place ? place : layer)
        .reject("this output's activation is ", activation, ", but ", loss.name,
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
  if (static_cast<bool>(model["model"]) == static_cast<bool>(model["layers"]))
    model.reject("expected either `model`, a Keras file, or `layers`, found ",
                 model["model"] ? "both" : "neither");
  if (model["model"] && model["outputs"]) model["outputs"].reject("a Keras file names its own outputs");
  std::optional<KerasModel> file;
  if (model["model"]) file.emplace(model["model"].text());
  check_output_activation(file ? KerasImport::of(*file).settings() : model, loss_of(model), model["model"]);
  const auto model_fn = [model, file, rule = make_optimizer(optimizer)](
                            const Scope& scope, const Features& features, const Features& labels) {
    EstimatorSpec spec =
        spec_of(scope,
                file ? KerasImport::of(*file).build(scope, keras_inputs(scope, *file, features),
                                                    model["freeze"].texts())
                     : build_from_layers(scope, model, features),
                labels, model);
    spec.optimizer = rule;
    return spec;
  };
  return {model_fn, config};
}

}  // namespace

EstimatorType layers_model_type() {
  return {{"model",
           {schema::optional("model", schema::path(),
                             "A .keras or .h5 file, which gives the layers and their first weights."),
            schema::optional("layers", schema::list(layer_schema()).sized(1),
                             "In place of a file: the layers, each after its inputs."),
            schema::optional("outputs", schema::list(schema::text()).sized(1),
                             "Layer names. The default is the last layer."),
            schema::optional("freeze", schema::list(schema::text()),
                             "Layers not to train, as patterns of their paths."),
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
