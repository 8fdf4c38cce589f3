#include <algorithm>

#include "job/estimator_types.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/dnn_classifier.h"

namespace lockstep::detail {
namespace {

constexpr std::int64_t kMostInferredClasses = 100'000;  // more is likelier a stray label than a wish

Estimator make(const Setting& estimator, const Setting& optimizer, const RunConfig& config) {
  return DnnClassifier({.hidden_units = estimator["hidden_units"].integers(),
                        .n_classes = estimator["n_classes"].integer(),
                        .optimizer = make_optimizer(optimizer),
                        .activation_fn = estimator["activation_fn"].text(),
                        .dropout = estimator["dropout"].number(),
                        .batch_norm = estimator["batch_norm"].boolean()},
                       config);
}

void adapt(Setting& estimator, const data::Source& source) {
  const std::vector<data::Column>& columns = source.columns();
  if (const auto count = std::ranges::count_if(columns, &data::Column::is_label); count != 1) {
    estimator["type"].reject("a dnn_classifier needs one file of labels, but data.train has ", count);
  }
  const auto label =
      static_cast<int>(std::ranges::find_if(columns, &data::Column::is_label) - columns.begin());
  if (element_count(columns[label].dims) != 1) {
    reject(source.origin(label), ": found labels of shape ", columns[label].dims,
           ", expected one class number per row");
  }
  if (estimator["n_classes"]) return;
  const std::int64_t classes = located("without estimator.n_classes",
                                       [&] { return class_count(source, label, kMostInferredClasses); });
  estimator.set("n_classes", Setting::scalar(cat(std::max<std::int64_t>(classes, 2))));
}

}  // namespace

EstimatorType dnn_classifier_type() {
  using schema::defaulted;
  return {.schema = {"dnn_classifier",
                     {schema::required("hidden_units", schema::list(schema::integer().at_least(1)),
                                       "The width of each hidden layer."),
                      schema::optional("n_classes", schema::integer().at_least(2),
                                       "The default is the largest label plus one."),
                      defaulted("activation_fn", schema::choice(activation_names()), "relu",
                                "Of the hidden layers."),
                      defaulted("dropout", schema::number().at_least(0).below(1), "0",
                                "The rate after each hidden layer."),
                      defaulted("batch_norm", schema::boolean(), "false",
                                "Whether batch norm follows each hidden layer.")}},
          .optimizer = optimizer_schema(),
          .make = make,
          .adapt = adapt,
          .incomplete = [](const Setting& estimator) { return !estimator["n_classes"]; }};
}

}  // namespace lockstep::detail
