// `type: model`: a Keras file, or a graph of layers written in the job, with one of Keras's losses.

#include <algorithm>

#include "keys/run_keys.h"
#include "lockstep/detail/keras_import.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/positional_inputs.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/yaml.h"
#include "lockstep/ops.h"
#include "types/estimator_type.h"
#include "types/frame_index.h"
#include "types/trained_model.h"

namespace lockstep::detail::inline libjobs {
namespace {

/// A list has a loss for each output.
Setting loss_setting(const Setting& model, std::size_t output) {
  const Setting loss = model["loss"];
  return loss.is_list() ? loss.items()[std::min(output, loss.items().size() - 1)] : loss;
}

Loss loss_of(const Setting& model, std::size_t output) {
  return make_loss(loss_setting(model, output), model["from_logits"].boolean());
}

std::vector<Masked> build_from_layers(const Scope& scope, const Setting& model, const Features& features) {
  const bool names_inputs = static_cast<bool>(model["layers"].items().front()["inputs"]);
  const Tensors tensors = positional_inputs(scope, features, names_inputs ? features.size() : 1);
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

/// A cross-entropy of the wrong kind of output trains badly, and shows nothing.
void check_output(const Tensor& output, const Loss& loss) {
  if (!loss.name.ends_with("crossentropy")) return;
  const auto maker = [](const Tensor& x) {
    const Node* node = &Node::of(x);
    while (node->op->kind() == OpKind::view) node = &Node::of(node->inputs.front());
    return node;
  };
  const Node* last = maker(output);
  const bool adds_bias =
      last->op->primitive() == Primitive::add && maker(last->inputs.back())->op_as<StoredValue>() != nullptr;
  const bool is_linear =
      adds_bias || last->op_as<MatMul>() != nullptr || last->op_as<Convolution>() != nullptr;
  const bool is_probability = softmax_logits(last->output(0)) || sigmoid_logits(last->output(0));
  const bool is_other_activation =
      last->op->name() == "leaky_relu" || last->op->primitive() == Primitive::tanh;
  if (loss.from_logits ? !is_probability : !is_linear && !is_other_activation) return;
  reject("the activation of the output '", last->origin.layer, "' is ",
         is_linear                          ? "linear"
         : last->op->name() == "leaky_relu" ? "a ReLU"
                                            : last->op->name(),
         ", but ", loss.name, " with from_logits: ",
         loss.from_logits ? "true expects logits" : "false expects a softmax or a sigmoid");
}

/// A model that learns the classes of folders also predicts `class_ids`, and says what they stand for.
void add_classes(EstimatorSpec& spec, const Setting& model) {
  std::vector<std::string> names = model["classes"].texts();
  const Tensor output = spec.predictions.front().second;
  const Loss loss = loss_of(model, 0);
  const bool is_hinge = loss.name.ends_with("hinge");
  if (names.empty() || spec.predictions.size() != 1 || output.rank() != 2) return;
  if (!is_hinge && !loss.name.ends_with("crossentropy")) return;
  const std::int64_t width = output.dim(1).size();
  while (std::ssize(names) < std::max<std::int64_t>(width, 2)) names.push_back(cat(names.size()));
  const double threshold = loss.from_logits || is_hinge ? 0 : 0.5;
  const Tensor ids = width == 1 ? reshape(greater(output, threshold), {Dim::batch()}) : argmax(output);
  spec.predictions.emplace_back("class_ids", cast(ids, DType::int64));
  spec.class_names = std::move(names);
}

EstimatorSpec spec_of(const Scope& scope, const std::vector<Masked>& outputs, const Features& labels,
                      const Setting& model) {
  EstimatorSpec spec;
  for (const Masked& output : outputs)
    spec.predictions.emplace_back(cat("output_", spec.predictions.size()), output.tensor);
  if (scope.mode() == Mode::predict) {
    add_classes(spec, model);
    return spec;
  }

  const Setting loss = model["loss"];
  const Tensors targets = positional_inputs(scope, labels, outputs.size());
  if (targets.size() != outputs.size()) {
    loss.reject("the model has ", counted(std::ssize(outputs), "output"), ", but the data has ",
                counted(std::ssize(labels), "file"), " of labels");
  }
  const Setting weights = model["loss_weights"];
  for (const Setting& list : {loss, weights}) {
    if (list.is_list() && list.items().size() != outputs.size())
      list.reject("found ", list.summary(), ", but the model has ", counted(std::ssize(outputs), "output"));
  }
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const Masked& output = outputs[index];
    const Loss objective = loss_of(model, index);
    Tensor term = located(loss_setting(model, index).where(), [&] {
      check_output(output.tensor, objective);
      return mean_without_padding(objective.function(targets[index], output.tensor), output.mask);
    });
    if (weights) term = term * weights.items()[index].number();
    spec.loss = spec.loss ? spec.loss + term : term;
    // Among several losses, only those of classes have an accuracy.
    const bool has_classes = objective.name.ends_with("crossentropy") || objective.name.ends_with("hinge");
    if (model["metrics"].items().empty() || (loss.is_list() && !has_classes)) continue;
    spec.metrics[outputs.size() == 1 ? "accuracy" : spec.predictions[index].first + "_accuracy"] =
        located(model["metrics"].where(), [&] {
          return accuracy(targets[index], output, objective.from_logits || objective.name.ends_with("hinge"));
        });
  }
  return spec;
}

/// Empty unless the job names a Keras file. A trained model holds the layers, so the file may be gone.
std::optional<KerasModel> keras_model_of(const EstimatorSource& source) {
  const Setting file = source.job["estimator"]["model"];
  if (!file) return std::nullopt;
  const std::string stored = source.stored ? source.stored->imported_network : "";
  if (stored.empty()) return KerasModel(file.text());
  if (std::error_code ignored; source.trains && std::filesystem::exists(file.text(), ignored))
    require_same_import(file, stored);
  return KerasImport::described(parse_yaml(stored, "the stored network", {}));
}

class ModelType final : public EstimatorType {
 public:
  schema::Fields keys() const override {
    using schema::Effect;
    using schema::optional;
    return {
        // A resume compares the file's contents, not its name.
        optional("model", schema::path(),
                 "A .keras or .h5 file, which gives the layers and their first weights.")
            .affects(Effect::none),
        optional("layers", schema::list(layer_schema()).sized(1),
                 "In place of a file: the layers, each after its inputs."),
        optional("outputs", schema::list(schema::text()).sized(1),
                 "Layer names. The default is the last layer."),
        optional("input_range", pixel_range_schema(),
                 "Black and white as the model takes them, unless it starts by rescaling."),
        optional("freeze", schema::list(schema::text()), "Layers not to train, as patterns of their paths.")
            .affects(Effect::training),
        schema::required("loss", schema::one_or_more(loss_schema()),
                         "One for all outputs, or one for each. They are summed.")
            .affects(Effect::training),
        optional("loss_weights", schema::list(schema::number().at_least(0)),
                 "A factor for each output's loss.")
            .affects(Effect::training),
        schema::defaulted("from_logits", schema::boolean(), "false",
                          "Whether a cross-entropy is given logits.")
            .affects(Effect::training),
        schema::defaulted("metrics", schema::list(schema::choice({"accuracy"})), "[]",
                          "Reported by evaluation.")
            .affects(Effect::none)};
  }

  Estimator make(const EstimatorSource& source) const override {
    Setting model = source.job["estimator"];
    if (static_cast<bool>(model["model"]) == static_cast<bool>(model["layers"]))
      model.reject("expected either `model`, a Keras file, or `layers`, found ",
                   model["model"] ? "both" : "neither");
    if (model["model"] && model["outputs"]) model["outputs"].reject("a Keras file names its own outputs");
    model.set("classes", Setting::list_of(classes_in(trained_columns(source.stored, source.training_data))));
    const std::optional<KerasModel> file = keras_model_of(source);
    RunConfig config = source.config;
    if (file) config.imported_network = to_yaml(KerasImport::of(*file).description());
    if (const Setting range = model["input_range"]) config.input_range = pixel_range_of(range);
    const auto model_fn = [model, file, optimizer = make_optimizer(source.job["optimizer"])](
                              const Scope& scope, const Features& features, const Features& labels) {
      const std::vector<Masked> outputs =
          file ? KerasImport::of(*file).build(scope, keras_inputs(scope, *file, features),
                                              model["freeze"].texts())
               : build_from_layers(scope, model, features);
      EstimatorSpec spec = spec_of(scope, outputs, labels, model);
      spec.optimizer = optimizer;
      return spec;
    };
    return {model_fn, config};
  }

  Dataset adapt(Setting& model, const Dataset& dataset,
                const std::optional<SavedModel>& stored) const override {
    const data::Source& source = *dataset.source();
    for (std::size_t output = 0; const int column : label_columns(source)) {
      const std::string loss = loss_of(model, output++).name;
      if (loss.ends_with("crossentropy") && !loss.starts_with("sparse"))
        require_unit_interval(source, column, source.rows(), "for " + loss + " a label");
    }
    const bool names_inputs = model["layers"] && model["layers"].items().front()["inputs"];
    return names_inputs ? dataset : without_frame_index(dataset, stored);
  }
};

}  // namespace

std::unique_ptr<EstimatorType> model_type() { return std::make_unique<ModelType>(); }

}  // namespace lockstep::detail::inline libjobs
