#include <algorithm>

#include "job/column_settings.h"
#include "job/estimator_types.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/dnn_estimator.h"
#include "tables/table.h"

namespace lockstep::detail {
namespace {

using schema::defaulted;
using schema::Fields;
using schema::optional;
using schema::required;
using HeadPtr = std::shared_ptr<const Head>;

constexpr std::int64_t kMostInferredClasses = 100'000;  // more is likelier a stray label than a wish

Fields joined(std::initializer_list<Fields> groups) {
  Fields all;
  for (const Fields& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

Fields network_fields() {
  return {
      required("hidden_units", schema::list(schema::integer().at_least(1)),
               "The width of each hidden layer."),
      optional("feature_columns", feature_columns_schema(), "The default is to choose them from the data."),
      defaulted("activation_fn", schema::choice(activation_names()), "relu", "Of the hidden layers."),
      defaulted("dropout", schema::number().at_least(0).below(1), "0", "The rate after each hidden layer."),
      defaulted("batch_norm", schema::boolean(), "false", "Whether batch norm follows each hidden layer."),
      optional("input_layer_partitioner", schema::boolean(),
               "Spreads the rows of every embedding over the ranks."),
      optional(
          "day_first", schema::boolean(),
          "Whether 1/2/2024 is in February, in date columns that do not say. The default follows the data.")};
}

Fields loss_fields() {
  return {
      optional("weight_column", schema::text(), "A column with each row's weight."),
      optional("loss_reduction", schema::choice({"sum_over_batch_size", "sum", "mean_with_sample_weight"}),
               "The default is sum_over_batch_size.")};
}

Fields class_fields() {
  return {
      optional("n_classes", schema::integer().at_least(2),
               "The default is the size of the label vocabulary, or the largest label of an array plus one."),
      optional("label_vocabulary", schema::list(schema::text()).sized(2), "The default is to learn it."),
      optional("class_weights", schema::map_of(schema::number().at_least(0)),
               "From a label to its weight in the loss.")};
}

schema::Field label_columns() {
  return optional("label", schema::either({schema::text(), schema::list(schema::text()).sized(1)}),
                  "The column or columns to predict. The default is the data's labels.");
}

Fields classifier_fields() {
  return joined(
      {{optional("label", schema::text(), "The column to predict. The default is the data's one label."),
        optional("positive_class", schema::text(),
                 "Of two classes, the one that precision and recall are about. The default is the rarer.")},
       class_fields(),
       loss_fields()});
}

Fields regressor_fields() {
  return joined({{label_columns(),
                  optional("label_dimension", schema::integer().at_least(1), "The labels in each row."),
                  optional("standardize_label", schema::boolean(), "The default is true.")},
                 loss_fields()});
}

std::string text_in(const Setting& s) { return s ? s.text() : ""; }
std::int64_t count_in(const Setting& s) { return s ? s.integer() : 0; }
std::vector<std::string> texts_in(const Setting& s) { return s ? s.texts() : std::vector<std::string>(); }

template <class Options>
Options with_loss(const Setting& s, Options options) {
  options.weight_column = text_in(s["weight_column"]);
  const std::string reduction = text_in(s["loss_reduction"]);
  if (reduction == "sum") options.loss_reduction = LossReduction::sum;
  if (reduction == "mean_with_sample_weight") options.loss_reduction = LossReduction::mean_with_sample_weight;
  options.name = text_in(s["name"]);
  return options;
}

template <class Options>
Options with_classes(const Setting& s, Options options) {
  options.n_classes = count_in(s["n_classes"]);
  options.label_vocabulary = texts_in(s["label_vocabulary"]);
  const Setting weights = s["class_weights"];
  for (const auto& [label, weight] : weights.entries()) options.class_weights[label] = weight.number();
  return with_loss(s, std::move(options));
}

heads::ClassOptions class_options(const Setting& s) {
  return with_classes(
      s, heads::ClassOptions{.label = text_in(s["label"]), .positive_class = text_in(s["positive_class"])});
}

HeadPtr multi_class(const Setting& s) { return heads::multi_class(class_options(s)); }
HeadPtr binary(const Setting& s) { return heads::binary(class_options(s)); }

HeadPtr multi_label(const Setting& s) {
  heads::MultiLabelOptions options{.label = texts_in(s["label"])};
  if (s["separator"]) options.separator = s["separator"].text();
  return heads::multi_label(with_classes(s, options));
}

HeadPtr regression(const Setting& s) {
  const Setting standardize = s["standardize_label"];
  return heads::regression(
      with_loss(s, heads::RegressionOptions{.label = texts_in(s["label"]),
                                            .label_dimension = count_in(s["label_dimension"]),
                                            .standardize_label = !standardize || standardize.boolean()}));
}

struct HeadType {
  schema::Variant schema;
  HeadPtr (*make)(const Setting&);
};

const std::vector<HeadType>& head_types() {
  static const std::vector<HeadType> types = {
      {{"binary", classifier_fields()}, binary},
      {{"multi_class", classifier_fields()}, multi_class},
      {{"multi_label", joined({{label_columns(), optional("separator", schema::text(),
                                                          "The characters between a row's classes.")},
                               class_fields(),
                               loss_fields()})},
       multi_label},
      {{"regression", regressor_fields()}, regression}};
  return types;
}

Schema head_schema() {
  const std::vector<schema::Variant> variants = schema::variants_of(head_types());
  const Fields among_several = {required("name", schema::text(), "Of its metrics and predictions."),
                                defaulted("weight", schema::number().at_least(0), "1", "Of its loss.")};
  return schema::either({schema::tagged("type", variants),
                         schema::list(schema::tagged("type", variants, among_several)).sized(1)});
}

HeadPtr one_head(const Setting& s) { return schema::entry_named(head_types(), s["type"]).make(s); }

HeadPtr any_head(const Setting& estimator) {
  const Setting head = estimator["head"];
  if (head.is_map()) return one_head(head);
  std::vector<HeadPtr> several;
  std::vector<double> weights;
  for (const Setting& item : head.items()) {
    several.push_back(one_head(item));
    weights.push_back(item["weight"].number());
  }
  return heads::multi(several, weights);
}

template <HeadPtr (*make_head)(const Setting&)>
Estimator make(const Setting& estimator, const Setting& optimizer, const RunConfig& config) {
  const Setting partitioner = estimator["input_layer_partitioner"];
  const Setting day_first = estimator["day_first"];
  return DnnEstimator({.head = located(estimator.where(), [&] { return make_head(estimator); }),
                       .hidden_units = estimator["hidden_units"].integers(),
                       .feature_columns = make_feature_columns(estimator["feature_columns"]),
                       .optimizer = make_optimizer(optimizer),
                       .activation_fn = estimator["activation_fn"].text(),
                       .dropout = estimator["dropout"].number(),
                       .batch_norm = estimator["batch_norm"].boolean(),
                       .input_layer_partitioner = partitioner && partitioner.boolean(),
                       .day_first = day_first ? std::optional(day_first.boolean()) : std::nullopt},
                      config);
}

bool learns_classes(const Setting& estimator) { return estimator["label"] || estimator["label_vocabulary"]; }

/// The classes of an image folder go by their names, which the model then predicts.
Dataset with_class_names(const Setting& /*estimator*/, const Dataset& dataset) {
  const std::vector<data::Column>& columns = dataset.source()->columns();
  const bool named = columns.back().is_label && columns.back().has_names;
  return named ? with_names(dataset, static_cast<int>(columns.size()) - 1) : dataset;
}

/// Counts the classes of an array of labels.
void adapt_classifier(Setting& estimator, const data::Source& source) {
  const std::vector<data::Column>& columns = source.columns();
  if (learns_classes(estimator) || has_cells(source, 0) || columns.back().is_text) return;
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

EstimatorType dnn_type(std::string name, const Fields& head_fields, decltype(EstimatorType::make) make) {
  return {.schema = {std::move(name), joined({network_fields(), head_fields})},
          .optimizer = optimizer_schema(),
          .make = make,
          .default_optimizer = "{type: adagrad, learning_rate: 0.05}"};
}

}  // namespace

EstimatorType dnn_classifier_type() {
  EstimatorType type = dnn_type("dnn_classifier", classifier_fields(), make<multi_class>);
  type.prepare = with_class_names;
  type.adapt = adapt_classifier;
  type.incomplete = [](const Setting& estimator) {
    return !estimator["n_classes"] && !learns_classes(estimator);
  };
  return type;
}

EstimatorType dnn_regressor_type() { return dnn_type("dnn_regressor", regressor_fields(), make<regression>); }

EstimatorType dnn_estimator_type() {
  return dnn_type("dnn_estimator", {required("head", head_schema(), "One head, or a list of them.")},
                  make<any_head>);
}

}  // namespace lockstep::detail
