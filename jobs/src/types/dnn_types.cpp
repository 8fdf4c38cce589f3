// `dnn_classifier`, `dnn_regressor` and `dnn_estimator`: one network under different heads.
#include <algorithm>

#include "lockstep/detail/table.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/dnn_estimator.h"
#include "lockstep/dnn_linear_combined.h"
#include "types/column_keys.h"
#include "types/estimator_type.h"
#include "types/head_keys.h"

namespace lockstep::detail::inline libjobs {
namespace {

constexpr std::int64_t kMaxInferredClasses = 100'000;  // more is likelier a stray label than a wish
constexpr std::int64_t kMostMembers = 128, kLargestEmbedding = 1024;

void bind_piecewise_linear(Keys& keys, NumberEmbedding& options) {
  keys.defaulted("dimension", options.dimension, schema::positive().at_most(kLargestEmbedding),
                 "Of each vector.");
  keys.defaulted("bins", options.bins, schema::positive().at_most(kLargestEmbedding),
                 "Equal parts of the quantiles.");
}

void bind_periodic(Keys& keys, NumberEmbedding& options) {
  options.type = NumberEmbedding::Type::periodic;
  keys.defaulted("dimension", options.dimension, schema::positive().at_most(kLargestEmbedding),
                 "Of each vector.");
  keys.defaulted("frequencies", options.frequencies, schema::positive().at_most(kLargestEmbedding),
                 "For each number.");
  keys.defaulted("frequency_scale", options.frequency_scale, schema::number().above(0),
                 "The deviation of the first frequencies, in cycles over all quantiles.");
}

std::optional<NumberEmbedding> bind_number_embedding(Keys& keys) {
  const Setting given = keys.add(
      schema::optional("number_embedding",
                       schema::tagged("type", {{"piecewise_linear", fields_of(bind_piecewise_linear)},
                                               {"periodic", fields_of(bind_periodic)}}),
                       "A learned vector for each number."));
  if (!given) return std::nullopt;
  return read_keys(given, given["type"].text() == "periodic" ? bind_periodic : bind_piecewise_linear);
}

template <class Options>
void bind_table_network(Keys& keys, Options& options) {
  keys.optional("exclude", options.exclude, schema::either({schema::text(), schema::list(schema::text())}),
                "Columns that are not chosen from the data.");
  keys.defaulted("batch_norm", options.batch_norm, schema::boolean(),
                 "Whether batch norm follows each hidden layer.");
  keys.optional(
      "day_first", options.day_first, schema::boolean(),
      "Whether 1/2/2024 is in February, in date columns that do not say. The default follows the data.");
}

void bind_dnn(Keys& keys, DnnEstimatorOptions& options) {
  keys.required("hidden_units", options.hidden_units, schema::list(schema::positive()),
                "The width of each hidden layer.");
  options.feature_columns = make_feature_columns(keys.add(schema::optional(
      "feature_columns", feature_columns_schema(), "The default is to choose them from the data.")));
  bind_table_network(keys, options);
  options.number_embedding = bind_number_embedding(keys);
  keys.optional("ensemble", options.ensemble, schema::positive().at_most(kMostMembers),
                "The number of members, which share the hidden layers. The default is 1.");
  if (const Setting name = keys.add(schema::defaulted("activation_fn", schema::choice(activation_names()),
                                                      "relu", "Of the hidden layers.")))
    options.activation_fn = name.text();
  keys.defaulted("dropout", options.dropout, schema::number().at_least(0).below(1),
                 "The rate after each hidden layer.")
      .affects(schema::Effect::training);
  keys.optional("input_layer_partitioner", options.input_layer_partitioner, schema::boolean(),
                "Spreads the rows of every embedding over the ranks.")
      .affects(schema::Effect::none);
  if (const Setting decay = keys.add(weight_average_field())) options.weight_average = decay.number();
}

/// No held-out group was trained on, so its name could tell the model nothing.
void exclude_groups(const Setting& job, const std::vector<FeatureColumn>& given,
                    std::vector<std::string>& exclude) {
  if (const Setting column = job["eval"]["group_by"]; column && given.empty())
    exclude.push_back(column.text());
}

class DnnType : public EstimatorType {
 public:
  using MakeHead = std::shared_ptr<const Head> (*)(const Setting& estimator);
  DnnType(schema::Fields head_keys, MakeHead make_head)
      : head_keys_(std::move(head_keys)), make_head_(make_head) {}

  schema::Fields keys() const override {
    schema::Fields all = fields_of(bind_dnn);
    all.insert(all.end(), head_keys_.begin(), head_keys_.end());
    return all;
  }
  Estimator make(const EstimatorSource& source) const override {
    const Setting estimator = source.job["estimator"];
    DnnEstimatorOptions options{.head = located(estimator.where(), [&] { return make_head_(estimator); }),
                                .optimizer = make_optimizer(source.job["optimizer"])};
    options = read_keys(estimator, bind_dnn, options);
    exclude_groups(source.job, options.feature_columns, options.exclude);
    return DnnEstimator(options, source.config);
  }
  const char* default_optimizer() const override { return "{type: adagrad, learning_rate: 0.05}"; }
  bool reads_table() const override { return true; }

  FolderSettings folder_settings(const Setting& estimator) const override {
    const Setting head = estimator["head"];
    const bool regresses =
        estimator["type"].text() == "dnn_regressor" || (head.is_map() && head["type"].text() == "regression");
    return {.folder = {.annotation = regresses ? data::Annotation::quantities : data::Annotation::labels}};
  }

 private:
  schema::Fields head_keys_;
  MakeHead make_head_;
};

class DnnClassifierType : public DnnType {
 public:
  DnnClassifierType()
      : DnnType(fields_of(bind_classifier), [](const Setting& estimator) {
          return heads::multi_class(read_keys(estimator, bind_classifier));
        }) {}

  /// The classes of an image folder go by their names, which the model then predicts.
  Dataset prepare(const Setting& /*estimator*/, const Dataset& dataset) const override {
    const std::vector<data::Column>& columns = dataset.source()->columns();
    const bool named = columns.back().is_label && columns.back().has_names;
    return named ? with_names(dataset, static_cast<int>(columns.size()) - 1) : dataset;
  }

  /// Counts the classes of an array of labels.
  Dataset adapt(Setting& estimator, const Dataset& dataset,
                const std::optional<SavedModel>& /*stored*/) const override {
    const data::Source& source = *dataset.source();
    const std::vector<data::Column>& columns = source.columns();
    if (learns_classes(estimator) || has_cells(source, 0) || columns.back().is_text) return dataset;
    if (const auto count = std::ranges::count_if(columns, &data::Column::is_label); count != 1) {
      estimator["type"].reject("a dnn_classifier needs one file of labels, but data.train has ", count);
    }
    const auto label =
        static_cast<int>(std::ranges::find_if(columns, &data::Column::is_label) - columns.begin());
    if (element_count(columns[label].dims) != 1) {
      reject(source.origin(label), ": found labels of shape ", columns[label].dims,
             ", expected one class number per row");
    }
    if (estimator["n_classes"]) return dataset;
    const std::int64_t classes = located("without estimator.n_classes",
                                         [&] { return class_count(source, label, kMaxInferredClasses); });
    estimator.set("n_classes", Setting::scalar(cat(std::max<std::int64_t>(classes, 2))));
    return dataset;
  }

  bool needs_adapting(const Setting& estimator) const override {
    return !estimator["n_classes"] && !learns_classes(estimator);
  }

 private:
  static bool learns_classes(const Setting& estimator) {
    return estimator["label"] || estimator["label_vocabulary"];
  }
};

void bind_wide_and_deep(Keys& keys, DnnLinearCombinedOptions& options) {
  keys.required("dnn_hidden_units", options.dnn_hidden_units, schema::list(schema::positive()),
                "The width of each hidden layer.");
  options.linear_feature_columns = make_feature_columns(keys.add(schema::optional(
      "linear_feature_columns", feature_columns_schema(), "The default is those of the network.")));
  options.dnn_feature_columns = make_feature_columns(keys.add(schema::optional(
      "dnn_feature_columns", feature_columns_schema(), "The default is to choose them from the data.")));
  if (const Setting given =
          keys.add(schema::optional("linear_optimizer", optimizer_schema(),
                                    "The default is FTRL at 0.05. The job's `optimizer` is the network's.")
                       .affects(schema::Effect::training)))
    options.linear_optimizer = make_optimizer(given);
  if (const Setting name = keys.add(schema::defaulted("dnn_activation_fn", schema::choice(activation_names()),
                                                      "relu", "Of the hidden layers.")))
    options.dnn_activation_fn = name.text();
  keys.defaulted("dnn_dropout", options.dnn_dropout, schema::number().at_least(0).below(1),
                 "The rate after each hidden layer.")
      .affects(schema::Effect::training);
  bind_table_network(keys, options);
  bind_classifier(keys, options.head);
}

class WideAndDeepType final : public DnnClassifierType {
 public:
  schema::Fields keys() const override { return fields_of(bind_wide_and_deep); }
  Estimator make(const EstimatorSource& source) const override {
    const Setting estimator = source.job["estimator"];
    DnnLinearCombinedOptions options =
        read_keys(estimator, bind_wide_and_deep, {.dnn_optimizer = make_optimizer(source.job["optimizer"])});
    exclude_groups(source.job, options.dnn_feature_columns, options.exclude);
    return located(estimator.where(), [&] { return DnnLinearCombinedClassifier(options, source.config); });
  }
};

}  // namespace

std::unique_ptr<EstimatorType> dnn_linear_combined_classifier_type() {
  return std::make_unique<WideAndDeepType>();
}

std::unique_ptr<EstimatorType> dnn_classifier_type() { return std::make_unique<DnnClassifierType>(); }

std::unique_ptr<EstimatorType> dnn_regressor_type() {
  return std::make_unique<DnnType>(fields_of(bind_regressor), [](const Setting& estimator) {
    return heads::regression(read_keys(estimator, bind_regressor));
  });
}

std::unique_ptr<EstimatorType> dnn_estimator_type() {
  return std::make_unique<DnnType>(
      schema::Fields{schema::required("head", head_schema(), "One head, or a list of them.")},
      [](const Setting& estimator) { return make_head(estimator["head"]); });
}

}  // namespace lockstep::detail::inline libjobs
