// What a model function works with. Layers, losses and the like come as settings, in JSON.
#include "bindings.h"
#include "callbacks.h"
#include "lockstep/ops.h"
#include "lockstep/settings.h"
#include "lockstep/weight_average.h"

namespace lockstep::python {
namespace {

using namespace nb::literals;
using TensorAndMask = std::pair<Tensor, std::optional<Tensor>>;

Variable make_variable(const Scope& scope, const std::string& name, const Shape& shape,
                       std::optional<DType> dtype, const std::variant<std::string, Tensor>& first_value,
                       const std::optional<std::string>& regularizer, bool trainable) {
  VariableOptions options{.trainable = trainable};
  if (const auto* given = std::get_if<Tensor>(&first_value)) {
    options.initializer = [value = *given](const RandomKey&, const Shape& wanted, DType type) {
      return broadcast_to(cast(value, type), wanted);
    };
  } else {
    options.initializer = settings::initializer(std::get<std::string>(first_value));
  }
  if (regularizer) options.regularizer = settings::regularizer(*regularizer);
  return dtype ? scope.variable(name, shape, *dtype, options) : scope.variable(name, shape, options);
}

std::vector<TensorAndMask> make_layer(const Scope& scope, const std::string& layer,
                                      const std::map<std::string, TensorAndMask>& given) {
  std::map<std::string, settings::LayerValue> values;
  for (const auto& [name, value] : given) values[name] = {value.first, value.second.value_or(Tensor())};
  std::vector<TensorAndMask> outputs;
  for (const auto& [tensor, mask] : settings::layer(scope, layer, values))
    outputs.emplace_back(tensor, mask ? std::optional(mask) : std::nullopt);
  return outputs;
}

void bind_scopes(nb::module_& module) {
  nb::class_<Variable>(module, "Variable",
                       "State that outlives a step. Reads and assignments take effect in program order.")
      .def_prop_ro("name", &Variable::name)
      .def_prop_ro("trainable", &Variable::trainable)
      .def("value", &Variable::value, "The value after the assignments so far.")
      .def("assign", &Variable::assign, "value"_a,
           "Gives the variable a new value, which only training keeps.");
  nb::class_<Scope>(module, "Scope")
      .def_prop_ro("path", &Scope::path)
      .def_prop_ro(
          "mode",
          [](const Scope& scope) {
            return scope.mode() == Mode::train ? "train" : scope.mode() == Mode::eval ? "eval" : "predict";
          })
      .def_prop_ro("training", &Scope::training)
      .def_prop_ro("float_type", &Scope::float_type)
      .def("enter", nb::overload_cast<std::string_view>(&Scope::in, nb::const_))
      .def("enter_unique", &Scope::in_unique)
      .def("with_reuse", [](const Scope& scope,
                            bool must) { return scope.with_reuse(must ? Reuse::yes : Reuse::automatic); })
      .def("frozen", &Scope::frozen)
      .def("partitioned", &Scope::partitioned)
      .def("with_training", &Scope::with_training)
      .def("on", &Scope::on)
      .def("step", &Scope::step)
      .def("variable", make_variable, "name"_a, "shape"_a, "dtype"_a.none(), "first_value"_a,
           "regularizer"_a.none(), "trainable"_a)
      .def("variables", &Scope::variables)
      .def("layer", make_layer, ReleasesGil())
      .def("keep_average",
           [](const Scope& scope, double decay, bool warm_up) { keep_average(scope, {decay, warm_up}); })
      .def("schedule",
           [](const Scope& scope, const std::string& given) {
             return schedules::value(scope, settings::learning_rate(given));
           })
      .def("summary",
           [](const Scope& scope, const std::string& name, const Tensor& value, bool is_scalar) {
             add_summary(scope, name, is_scalar ? Summary::scalar(value) : Summary::histogram(value));
           })
      .def("random_uniform", [](const Scope& scope, const Shape& shape,
                                DType dtype) { return random_uniform(scope.random(), shape, dtype); })
      .def("random_normal", [](const Scope& scope, const Shape& shape,
                               DType dtype) { return random_normal(scope.random(), shape, dtype); })
      .def("random_integers",
           [](const Scope& scope, const Shape& shape, std::int64_t low, std::int64_t high) {
             return random_integers(scope.random(), shape, low, high);
           })
      .def("random_categorical", [](const Scope& scope, const Tensor& logits) {
        return random_categorical(scope.random(), logits);
      });
}

void bind_metrics(nb::module_& module) {
  using Weights = std::optional<Tensor>;
  using OfPairs = Metric (*)(const Tensor&, const Tensor&, const Tensor&);
  const nb::class_<Metric> metric(
      module, "Metric",
      "A figure of a whole data set, which depends on neither the batch size nor the ranks.");
  nb::module_ all = module.def_submodule("metrics");
  for (const auto& [name, make] : std::initializer_list<std::pair<const char*, OfPairs>>{
           {"precision", metrics::precision},
           {"recall", metrics::recall},
           {"f1_score", metrics::f1_score},
           {"auc", metrics::auc},
           {"roc_curve", metrics::roc_curve},
           {"auc_precision_recall", metrics::auc_precision_recall}}) {
    all.def(
        name,
        [make](const Tensor& labels, const Tensor& predictions, const Weights& weights) {
          return make(labels, predictions, weights.value_or(Tensor()));
        },
        "labels"_a, "predictions"_a, "weights"_a = nb::none(), "For labels of 0 or 1.");
  }
  all.def(
         "mean",
         [](const Tensor& values, const Weights& weights) {
           return weights ? metrics::mean(values, *weights) : metrics::mean(values);
         },
         "values"_a, "weights"_a = nb::none(), "The mean of all elements.")
      .def(
          "accuracy",
          [](const Tensor& labels, const Tensor& predictions, const Weights& weights) {
            return weights ? metrics::accuracy(labels, predictions, *weights)
                           : metrics::accuracy(labels, predictions);
          },
          "labels"_a, "predictions"_a, "weights"_a = nb::none(),
          "The share of predicted class numbers that equal the labels.")
      .def(
          "confusion_matrix",
          [](const Tensor& labels, const Tensor& predictions, std::int64_t classes, const Weights& weights) {
            return metrics::confusion_matrix(labels, predictions, classes, weights.value_or(Tensor()));
          },
          "labels"_a, "predictions"_a, "classes"_a, "weights"_a = nb::none(),
          "[label, predicted], for class numbers.");
}

void add_phase(EstimatorSpec& spec, const std::string& name, const nb::callable& loss,
               const std::string& optimizer, const std::vector<std::string>& scopes, std::int64_t every) {
  spec.phases.push_back({.name = name,
                         .loss = [callback = Callback(loss)] { return callback.call<Tensor>(); },
                         .optimizer = settings::optimizer(optimizer),
                         .scope = scopes,
                         .every = every});
}

void bind_specs(nb::module_& module) {
  nb::class_<Features>(module, "Features")
      .def(nb::init<>())
      .def("names",
           [](const Features& features) {
             std::vector<std::string> names;
             for (const Features::Feature& feature : features) names.push_back(feature.name);
             return names;
           })
      .def("tensor", [](const Features& features, const std::string& name) { return features[name]; })
      .def("vocabulary_size", [](const Features& features, const std::string& name) {
        return features.at(name).vocabulary_size;
      });
  nb::class_<EstimatorSpec>(module, "Spec")
      .def(nb::init<>())
      .def_rw("predictions", &EstimatorSpec::predictions)
      .def_rw("metrics", &EstimatorSpec::metrics)
      .def_rw("class_names", &EstimatorSpec::class_names)
      .def_prop_ro(
          "loss",
          [](const EstimatorSpec& spec) { return spec.loss ? std::optional(spec.loss) : std::nullopt; })
      .def(
          "set_loss",
          [](EstimatorSpec& spec, const std::optional<Tensor>& loss) { spec.loss = loss.value_or(Tensor()); },
          "loss"_a.none())
      .def("set_optimizer",
           [](EstimatorSpec& spec, const std::string& given) { spec.optimizer = settings::optimizer(given); })
      .def("add_phase", add_phase);
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_scopes(module);
  bind_metrics(module);
  bind_specs(module);
  module.def("catalogue", settings::catalogue)
      .def("loss", settings::loss)
      .def("prediction_input", prediction_input)
      .def(
          "input_layer",
          [](const Scope& scope, const Features& features, const std::optional<std::string>& columns) {
            return input_layer(scope, features,
                               columns ? settings::feature_columns(*columns) : std::vector<FeatureColumn>());
          },
          "scope"_a, "features"_a, "columns"_a.none())
      .def("logits_dimension",
           [](const std::string& head, const Features& features) {
             return settings::head(head)->logits_dimension(features);
           })
      .def("head_spec",
           [](const std::string& head, const Scope& scope, const Features& features, const Features& labels,
              const Tensor& logits) { return settings::head(head)->spec(scope, features, labels, logits); });
}

}  // namespace lockstep::python
