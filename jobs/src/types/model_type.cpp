// `type: model`: a Keras or ONNX file, or a graph of layers written in the job, with one of Keras's losses.

#include <algorithm>
#include <functional>

#include "keys/run_keys.h"
#include "lockstep/detail/cells.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/input_needs.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/positional_inputs.h"
#include "lockstep/detail/registries.h"
#include "lockstep/detail/table_learner.h"
#include "lockstep/detail/transforms.h"
#include "lockstep/detail/yaml.h"
#include "lockstep/ops.h"
#include "lockstep/weight_average.h"
#include "types/column_keys.h"
#include "types/estimator_type.h"
#include "types/frame_index.h"
#include "types/model_labels.h"
#include "types/model_outputs.h"
#include "types/trained_model.h"

namespace lockstep::detail::inline libjobs {
namespace {

/// With feature columns, the model's one input is what they make of the data.
Features inputs_of_layers(const Scope& scope, const Setting& model, const std::vector<FeatureColumn>& columns,
                          const Features& features) {
  return model["feature_columns"] ? Features({{"features", input_layer(scope, features, columns)}})
                                  : features;
}

std::size_t output_count(const Setting& model, const ImportPtr& file) {
  return std::max<std::size_t>(file ? file->output_names().size() : model["outputs"].items().size(), 1);
}

std::vector<Masked> build_from_layers(const Scope& scope, const Setting& model, const Features& features,
                                      const ModelOptions& options) {
  const bool names_inputs = static_cast<bool>(model["layers"].items().front()["inputs"]);
  const Tensors tensors = positional_inputs(scope, features, names_inputs ? features.size() : 1);
  std::vector<ModelInputValue> inputs;
  for (auto feature = features.begin(); const Tensor& x : tensors)
    inputs.push_back({tensors.size() == features.size() ? (feature++)->name : "features",
                      {x.rank() == 1 ? expand_dims(x, 1) : x}});
  return build_model(scope, model, inputs, options);
}

std::vector<Masked> build_from_file(const Scope& scope, const Import& file, const Features& features,
                                    Freezing& freezing) {
  const Tensors inputs = imported_inputs(scope, file, features);
  if (Trace::of(scope).surveys() && file.is_trained()) {
    for (const Tensor& x : inputs) need_pixels(scope, x, InputNeeds::Pixels::stated);
  }
  return file.build(scope, inputs, freezing, {});
}

/// Null unless the job names a file. A trained model holds the network, so the file may be gone.
ImportPtr imported_file(const EstimatorSource& source) {
  const Setting file = source.job["estimator"]["model"];
  if (!file) return nullptr;
  const std::string stored = source.stored ? source.stored->imported_network : "";
  const Setting description = stored.empty() ? Setting() : parse_yaml(stored, "the stored network", {});
  if (!description || description[kPretrainedLayer]) return open_import(file.text());
  if (std::error_code ignored; source.trains && std::filesystem::exists(file.text(), ignored))
    require_same_file(file, stored);
  return described_import(description);
}

/// Labels go to the outputs by their order, which their names must not contradict.
void require_order_of_outputs(const Import& file, const data::Source& source) {
  std::vector<std::string> labels;
  for (const int column : label_columns(source)) labels.push_back(source.columns()[column].name);
  const std::vector<std::string> outputs = file.declared_output_names();
  if (labels != outputs && std::ranges::is_permutation(labels, outputs))
    reject("data.train.labels: found ", join(labels), ", but the model's outputs are ", join(outputs),
           "; list the labels in that order");
}

/// Names of classes, and missing labels, are left to the encodings.
void require_probabilities(const Setting& model, const data::Source& source, int column, const Loss& loss) {
  const ColumnProfile* profile = column_profile(source, column);
  if (profile != nullptr &&
      (source.columns()[column].is_text || model["label_vocabulary"] || model["separator"]))
    return;
  if (profile == nullptr || profile->missing == 0)
    return require_unit_interval(source, column, source.rows(), "for " + loss.name + " a label");
  if (profile->low < 0 || profile->high > 1)
    reject(source.origin(column), ": the column '", source.columns()[column].name, "' has numbers from ",
           profile->low, " to ", profile->high, ", expected for ", loss.name, " a label in [0, 1]");
}

/// Looks up labels that are an array of numbers. Those of a table are left to the encodings.
Dataset with_vocabulary(const Setting& model, Dataset dataset) {
  const SourcePtr source = dataset.source();
  for (std::size_t output = 0; const int column : label_columns(*source)) {
    const bool has_classes = LossKind(loss_of(model, output++)).has_classes;
    const data::Column& labels = source->columns()[column];
    if (has_classes && !labels.is_text && labels.classes.empty() &&
        column_profile(*source, column) == nullptr)
      dataset = with_class_numbers(dataset, column, model["label_vocabulary"].texts());
  }
  return dataset;
}

void require_one_input(const Setting& model, const data::Source& source) {
  const std::vector<data::Column>& columns = source.columns();
  const auto text = std::ranges::find_if(
      columns, [](const data::Column& column) { return column.is_text && !column.is_label; });
  const auto features =
      std::ranges::count(columns, false, &data::Column::is_label) - (model["weight_column"] ? 1 : 0);
  if (text == columns.end() || features < 2) return;
  model["layers"].reject("the column '", text->name,
                         "' is text, and cannot join the others as one input; set `feature_columns: auto`, "
                         "or let the first layer name its `inputs`");
}

class ModelType final : public EstimatorType {
 public:
  schema::Fields keys() const override {
    using schema::Effect;
    using schema::optional;
    const Schema metric = schema::choice(metric_names());
    return {
        // A resume compares the file's contents, not its name.
        optional("model", schema::path(),
                 "A .keras, .h5 or .onnx file, which gives the layers and their first weights.")
            .affects(Effect::none),
        optional("layers", schema::list(layer_schema()).sized(1),
                 "In place of a file: the layers, each after its inputs."),
        optional("outputs", schema::list(schema::text()).sized(1),
                 "Layer names. The default is the last layer."),
        optional("input_range", pixel_range_schema(),
                 "Black and white as the model takes them, unless it starts by rescaling."),
        optional("freeze", schema::list(schema::text()), "Layers not to train, as patterns of their paths.")
            .affects(Effect::training),
        optional("unfreeze", schema::list(schema::text()),
                 "Layers to train, whatever else would freeze them.")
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
        schema::defaulted("metrics", schema::either({schema::list(metric), metric}), "[]",
                          "Reported by evaluation.")
            .affects(Effect::none),
        optional("label", schema::one_or_more(schema::text()),
                 "The columns of a table to predict, in place of the data's `labels`."),
        optional("label_vocabulary", schema::list(schema::text()).sized(2),
                 "The classes, in the order of the output's units."),
        optional("separator", schema::text(), "The characters between a row's classes, if it has several."),
        optional("class_weights", schema::map_of(schema::number().at_least(0)),
                 "From a label to its weight in the loss.")
            .affects(Effect::training),
        optional("weight_column", schema::text(), "A column with each row's weight.")
            .affects(Effect::training),
        optional("positive_class", schema::text(),
                 "Of two classes, the one that precision and recall are about.")
            .affects(Effect::none),
        optional("feature_columns", schema::either({feature_columns_schema(), schema::choice({"auto"})}),
                 "They make the model's input from a table; `auto` chooses them."),
        optional("day_first", schema::boolean(),
                 "Whether 1/2/2024 is in February, in date columns that do not say."),
        max_words_field(),
        weight_average_field()};
  }

  Estimator make(const EstimatorSource& source) const override {
    Setting model = source.job["estimator"];
    if (static_cast<bool>(model["model"]) == static_cast<bool>(model["layers"]))
      model.reject("expected either `model`, a Keras or ONNX file, or `layers`, found ",
                   model["model"] ? "both" : "neither");
    if (model["model"] && model["outputs"]) model["outputs"].reject("a file names its own outputs");
    if (model["day_first"] && !model["feature_columns"])
      model["day_first"].reject("it would do nothing without feature_columns");
    const std::vector<std::string> folders = classes_in(trained_columns(source.stored, source.training_data));
    const Setting vocabulary = model["label_vocabulary"];
    if (vocabulary && !folders.empty() && vocabulary.texts() != folders)
      vocabulary.reject("the data names its own classes; order them with data.train.classes");
    model.set("classes", vocabulary ? vocabulary : Setting::list_of(folders));
    const ImportPtr file = imported_file(source);
    if (file && !source.stored && source.training_data)
      require_order_of_outputs(*file, *source.training_data->source());
    RunConfig config = with_input_keys(source.config, model);
    if (file) config.imported_network = to_yaml(file->description());
    if (!source.pretrained.empty()) config.imported_network = source.pretrained.description();
    const Setting listed = model["feature_columns"];
    HeadlessInputs inputs{
        .table = {make_feature_columns(listed.is_list() ? listed : Setting())},
        .label_encodings = std::bind_front(label_encodings, model, output_count(model, file)),
        .choose_columns = static_cast<bool>(listed)};
    if (const Setting day_first = model["day_first"]) inputs.table.day_first = day_first.boolean();
    const auto model_fn = [model, file, pretrained = source.pretrained,
                           columns = inputs.table.feature_columns,
                           optimizer = make_optimizer(source.job["optimizer"])](
                              const Scope& scope, const Features& features, const Features& labels) {
      if (const Setting decay = model["weight_average"]) keep_average(scope, {decay.number()});
      const Features given = inputs_of_layers(scope, model, columns, features);
      Freezing freezing(scope, model["freeze"].texts(), model["unfreeze"].texts());
      const std::vector<Masked> outputs =
          file ? build_from_file(scope, *file, given, freezing)
               : build_from_layers(scope, model, given,
                                   {.freezing = &freezing, .pretrained = pretrained.builder(freezing)});
      freezing.require_all_used();
      EstimatorSpec spec = spec_of_outputs(scope, model, outputs, features, labels);
      spec.optimizer = optimizer;
      return spec;
    };
    return {model_fn, config, inputs};
  }

  FolderSettings folder_settings(const Setting& model) const override {
    return {.folder = {.annotation = LossKind(loss_of(model, 0)).has_classes ? data::Annotation::labels
                                                                             : data::Annotation::quantities}};
  }

  bool takes_any_size() const override { return true; }

  /// `label` is another place to write a table's `labels`.
  void complete(Setting& job) const override {
    const Setting label = job["estimator"]["label"];
    if (!label) return;
    Setting data = job["data"], train = data["train"];
    if (!table_format_in(train)) label.reject("it names a column of a table, but data.train is none");
    if (train["labels"] && train["labels"].texts() != label.texts())
      label.reject("it differs from data.train.labels; give one of them");
    train.set("labels", label);
    data.set("train", train);
    job.set("data", data);
  }

  Dataset adapt(Setting& model, const Dataset& given,
                const std::optional<SavedModel>& stored) const override {
    Dataset dataset = with_vocabulary(model, given);
    const data::Source& source = *dataset.source();
    for (std::size_t output = 0; const int column : label_columns(source)) {
      const Loss loss = loss_of(model, output++);
      if (const LossKind kind(loss); kind.has_classes && !kind.is_hinge && !kind.takes_ids)
        require_probabilities(model, source, column, loss);
    }
    if (stored) require_same_labels(source, *stored);
    const bool names_inputs = model["layers"] && model["layers"].items().front()["inputs"];
    if (names_inputs || model["feature_columns"]) return dataset;
    Dataset rest = without_frame_index(dataset, stored);
    if (model["layers"]) require_one_input(model, *rest.source());
    return rest;
  }
};

}  // namespace

std::unique_ptr<EstimatorType> model_type() { return std::make_unique<ModelType>(); }

}  // namespace lockstep::detail::inline libjobs
