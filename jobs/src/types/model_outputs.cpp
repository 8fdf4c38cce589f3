#include "types/model_outputs.h"

#include <algorithm>
#include <set>

#include "lockstep/detail/head_metrics.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/patterns.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/ops.h"
#include "types/model_labels.h"

namespace lockstep::detail::inline libjobs {
namespace {

/// `weights` has the leading axes of `values`, and may be empty.
Tensor spread_over(const Tensor& values, const Tensor& weights) {
  if (!weights) return {};
  Shape shape = weights.shape();
  if (weights.rank() < values.rank()) shape.resize(values.rank(), 1);
  return broadcast_to(reshape(cast(weights, values.dtype()), shape), values.shape());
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

/// One output with its loss and labels. Each position of a sequence or an image counts as an example.
class ModelOutput {
 public:
  ModelOutput(const Setting& model, const Masked& output, Loss loss, OutputLabels labels)
      : model_(model),
        output_(output.tensor),
        mask_(output.mask ? cast(output.mask, DType::boolean) : Tensor()),
        loss_(std::move(loss)),
        kind_(loss_),
        labels_(std::move(labels)) {}

  bool has_classes() const { return kind_.has_classes; }

  Tensor loss() const {
    check_output(output_, loss_);
    const Tensor losses = loss_.function(labels_.values, output_);
    const Tensor present = spread_over(losses, mask_);
    const Tensor terms = product(product(losses, spread_over(losses, labels_.weights)), emphasis(losses));
    return present ? sum(terms * present) / maximum(sum(present), 1) : mean(terms);
  }

  /// Named classes are predicted as a head's are, under `prefix`.
  void add_predictions(EstimatorSpec& spec, const std::string& prefix) const {
    if (labels_.classes.empty() || output_.rank() > 2) return;
    if (!labels_.lists_classes) spec.predictions.emplace_back(prefix + "class_ids", predicted());
    if (!kind_.is_hinge || labels_.lists_classes)
      spec.predictions.emplace_back(prefix + "probabilities", scores());
  }
  /// Empty unless they have names.
  std::vector<std::string> named_classes() const {
    return labels_.classes.empty() || output_.rank() > 2 ? std::vector<std::string>() : classes();
  }

  /// All that its kind of output has.
  NamedMetrics metrics() const {
    NamedMetrics all = of_its_kind();
    const Tensor losses = loss_.function(labels_.values, output_);
    all["average_loss"] = metrics::mean(losses, weights_of(losses));
    return all;
  }

  /// Like Keras, it tells binary, one-hot and numbered labels apart by their shapes, whatever the loss.
  Metric accuracy() const {
    if (labels_.lists_classes) {
      const Tensor hits =
          cast(equal(flags(), cast(greater(examples(), threshold()), flags().dtype())), DType::float64);
      return metrics::mean(hits, spread_over(hits, example_weights()));
    }
    const Tensor guesses =
        cast(units() == 1 ? greater(output_, threshold()) : argmax(output_), DType::float64);
    const Tensor truth = labels_like(is_one_hot() ? argmax(labels_.values) : labels_.values, guesses);
    const Tensor hits = cast(equal(kind_.is_hinge ? maximum(truth, 0) : truth, guesses), DType::float64);
    return metrics::mean(hits, weights_of(hits));
  }

 private:
  double threshold() const { return loss_.from_logits || kind_.is_hinge ? 0 : 0.5; }
  std::int64_t units() const { return output_.rank() == 1 ? 1 : output_.dim(-1).size(); }
  bool is_one_hot() const { return units() > 1 && labels_.values.shape() == output_.shape(); }
  bool is_multi_label() const {
    return labels_.lists_classes || (units() > 1 && labels_.classes.empty() && !kind_.is_categorical);
  }

  Tensor is_positive() const { return greater(cast(labels_.values, DType::float32), 0.5); }

  /// The output as [examples, units].
  Tensor examples() const { return reshape(output_, {-1, units()}); }
  Tensor flags() const { return cast(reshape(is_positive(), examples().shape()), DType::float32); }

  /// Empty if all are 1.
  Tensor weights_of(const Tensor& values) const {
    return product(spread_over(values, mask_), spread_over(values, labels_.weights));
  }

  Tensor example_weights() const {
    const Tensor positions = output_.rank() == 1 ? output_ : max(output_, {-1});
    const Tensor weights = weights_of(positions);
    return weights ? reshape(weights, {-1}) : weights;
  }

  std::vector<std::string> classes() const {
    std::vector<std::string> names = labels_.classes;
    const std::int64_t count = labels_.lists_classes ? units() : std::max<std::int64_t>(units(), 2);
    if (std::ssize(names) > count)
      reject("there are ", names.size(), " classes, but the output is ", output_.shape(),
             "; give it a unit for each");
    while (std::ssize(names) < count) names.push_back(cat(names.size()));
    return names;
  }

  Tensor true_ids() const {
    const Tensor ids = units() == 1 ? is_positive() : is_one_hot() ? argmax(labels_.values) : labels_.values;
    return cast(reshape(ids, {-1}), DType::int64);
  }

  Tensor predicted() const {
    return cast(units() == 1 ? reshape(greater(output_, threshold()), {-1}) : argmax(examples()),
                DType::int64);
  }

  /// [examples, classes]: probabilities, or for a hinge loss numbers that rank like them.
  Tensor scores() const {
    const Tensor x = examples();
    Tensor own = threshold() > 0 ? x : kind_.is_categorical ? softmax(x) : sigmoid(x);
    if (is_multi_label()) return own;
    // Sigmoids do not add up to 1.
    return units() == 1 ? concat({1 - own, own}, 1) : own / maximum(sum(own, {1}, true), 1e-30);
  }

  /// The weight of each loss for its class, or empty.
  Tensor emphasis(const Tensor& losses) const {
    const Setting given = model_["class_weights"];
    if (!given || !has_classes()) return {};
    if (is_multi_label())
      given.reject("a row has several classes here; weigh rows with weight_column instead");
    std::map<std::string, double> by_name;
    for (const auto& [name, weight] : given.entries()) by_name[name] = weight.number();
    const Tensor weights = weights_of_classes(by_name, classes());
    return weights ? reshape(gather(weights, true_ids()), losses.shape()) : weights;
  }

  NamedMetrics of_its_kind() const {
    if (!has_classes()) return of_regression();
    if (!is_multi_label()) {
      const Tensor ids = true_ids();
      const Setting named = model_["positive_class"];
      const std::int64_t positive = named ? class_named(classes(), named.text(), "positive_class")
                                    : labels_.first_class_is_rarer ? 0
                                                                   : 1;
      return class_metrics(ids, predicted(), scores(), example_weights(), classes(), positive);
    }
    return multi_label_metrics(flags(), greater(examples(), threshold()), scores(), example_weights());
  }

  NamedMetrics of_regression() const {
    const Tensor predictions = cast(examples(), DType::float64);
    const Tensor targets = cast(reshape(labels_.values, predictions.shape()), DType::float64);
    const Tensor weights = spread_over(predictions, example_weights());
    const Tensor counts = weights ? weights : full(predictions.shape(), 1, DType::float64);
    NamedMetrics all =
        regression_metrics(predictions - targets, targets, full({}, 0, DType::float64), counts);
    all["mean_squared_error"] = metrics::mean(square(predictions - targets), counts);
    return all;
  }

  const Setting& model_;
  Tensor output_, mask_;
  Loss loss_;
  LossKind kind_;
  OutputLabels labels_;
};

/// With several outputs a metric is named like a head's, as auc/output_1, but the accuracy as in Keras.
void add_metrics(EstimatorSpec& spec, const Setting& model, const std::vector<ModelOutput>& outputs) {
  const std::vector<std::string> listed = model["metrics"].texts();
  std::set<std::string> unmet(listed.begin(), listed.end()), offered;
  const bool wants_all = unmet.erase("all") > 0;
  const auto is_wanted = [&](const std::string& name) { return std::ranges::count(listed, name) > 0; };
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const ModelOutput& output = outputs[index];
    NamedMetrics all =
        wants_all || listed.size() > (is_wanted("accuracy") ? 1 : 0) ? output.metrics() : NamedMetrics();
    // Among several losses, only those of classes have an accuracy.
    if (output.has_classes() ? all.contains("accuracy") || is_wanted("accuracy")
                             : is_wanted("accuracy") && !model["loss"].is_list())
      all["accuracy"] = output.accuracy();
    const std::string own = cat("output_", index);
    for (const auto& [name, metric] : all) {
      offered.insert(name);
      if (!wants_all && !is_wanted(name)) continue;
      unmet.erase(name);
      spec.metrics[outputs.size() == 1  ? name
                   : name == "accuracy" ? own + "_accuracy"
                                        : cat(name, '/', own)] = metric;
    }
  }
  unmet.erase("accuracy");
  if (!unmet.empty())
    reject("no output of this loss and shape has '", *unmet.begin(), "'; they have ", join(offered));
}

void check_class_keys(const Setting& model, const std::vector<ModelOutput>& outputs) {
  const auto count = std::ranges::count_if(outputs, &ModelOutput::has_classes);
  for (const char* key : {"class_weights", "label_vocabulary", "positive_class", "separator"}) {
    if (model[key] && count != 1)
      model[key].reject("it is for a model with one cross-entropy or hinge loss, but this has ", count);
  }
  for (const Setting& list : {model["loss"], model["loss_weights"]}) {
    if (list.is_list() && list.items().size() != outputs.size())
      list.reject("found ", list.summary(), ", but the model has ", counted(std::ssize(outputs), "output"));
  }
}

}  // namespace

std::vector<std::string> metric_names() {
  return {"all",
          "accuracy",
          "accuracy_baseline",
          "average_loss",
          "auc",
          "auc_precision_recall",
          "precision",
          "recall",
          "confusion_matrix",
          "per_class_precision",
          "per_class_recall",
          "per_class_f1_score",
          "per_class_support",
          "label/mean",
          "prediction/mean",
          "mean_absolute_error",
          "mean_squared_error",
          "root_mean_squared_error",
          "r2_score"};
}

EstimatorSpec spec_of_outputs(const Scope& scope, const Setting& model, const std::vector<Masked>& outputs,
                              const Features& features, const Features& labels) {
  EstimatorSpec spec;
  Tensors tensors;
  for (const Masked& output : outputs)
    spec.predictions.emplace_back(cat("output_", spec.predictions.size()),
                                  tensors.emplace_back(output.tensor));
  std::vector<ModelOutput> all;
  for (OutputLabels& own : labels_of_outputs(scope, model, features, labels, tensors))
    all.emplace_back(model, outputs[all.size()], loss_of(model, all.size()), std::move(own));
  check_class_keys(model, all);

  for (std::size_t index = 0; index < all.size(); ++index) {
    const std::string head = all.size() == 1 ? "" : cat("output_", index);
    located(loss_setting(model, index).where(), [&] {
      if (std::vector<std::string> names = all[index].named_classes(); !names.empty())
        (head.empty() ? spec.class_names : spec.head_class_names[head]) = std::move(names);
      if (scope.mode() == Mode::predict)
        return all[index].add_predictions(spec, head.empty() ? "" : head + '/');
      const Setting weights = model["loss_weights"];
      const Tensor term = weights ? all[index].loss() * weights.items()[index].number() : all[index].loss();
      spec.loss = spec.loss ? spec.loss + term : term;
    });
  }
  if (scope.mode() != Mode::predict)
    located(model["metrics"].where(), [&] { add_metrics(spec, model, all); });
  return spec;
}

}  // namespace lockstep::detail::inline libjobs
