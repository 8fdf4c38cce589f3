#include "lockstep/predictor.h"

#include <algorithm>
#include <cmath>

#include "execution/explaining.h"
#include "execution/tracing.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/exported_model.h"
#include "lockstep/detail/fingerprints.h"
#include "lockstep/detail/images.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/label_columns.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/tokenizer.h"
#include "lockstep/detail/view.h"
#include "predict/predictor_state.h"

namespace lockstep {
using detail::ModelInput;
using detail::reject;
using detail::SavedModel;

namespace {

/// An imported file takes an array as it is, as in its own framework, unless bytes are to be brought to a
/// range that the user gives, or that an export of ours states.
bool is_converted_for_import(const data::Column& column, const detail::Import& model,
                             const RunConfig& config) {
  const bool has_layout = detail::is_image(column.dims) || detail::has_other_image_layout(column.dims);
  const auto is_stated = [&](const auto& input) {
    return static_cast<bool>(model.stated_pixels(input.name));
  };
  return column.pixels || (column.dtype == DType::uint8 && has_layout &&
                           (config.input_range || std::ranges::any_of(model.inputs(), is_stated)));
}

/// `input` is null if the columns and `inputs` differ in number.
void require_same_kind(const data::Source& source, int place, const ImportedModel::Input* input,
                       const std::vector<ImportedModel::Input>& inputs) {
  const data::Column& given = source.columns()[place];
  if (given.is_text == (input != nullptr && !input->tokenizer.empty())) return;
  const char* other = given.is_text ? "numbers" : "text";
  reject(source.origin(place), ": found ", given.is_text ? "text" : "numbers", " in '", given.name,
         "', but the model takes ", input == nullptr ? detail::join(detail::names_of(inputs)) : other);
}

/// The columns that the inputs take, in the inputs' order: by name if the data has all the names, and else
/// the data's features. Rejects data that does not fit, while the message can still name its file.
std::vector<data::Column> imported_features(const detail::Import& model, const data::Source& source,
                                            const RunConfig& config) {
  const std::vector<data::Column>& columns = source.columns();
  const std::vector<ImportedModel::Input>& inputs = model.inputs();
  std::vector<int> places, named;
  for (int place = 0; place < std::ssize(columns); ++place) {
    if (!columns[place].is_label) places.push_back(place);
  }
  for (const ImportedModel::Input& input : inputs) {
    const auto found = std::ranges::find(places, input.name, [&](int place) { return columns[place].name; });
    if (found != places.end()) named.push_back(*found);
  }
  if (named.size() == inputs.size()) places = named;
  std::vector<data::Column> features;
  for (const int place : places) {
    data::Column& feature = features.emplace_back(columns[place]);
    const ImportedModel::Input* input =
        places.size() == inputs.size() ? &inputs[features.size() - 1] : nullptr;
    require_same_kind(source, place, input, inputs);
    if (input == nullptr || feature.is_text) continue;
    detail::located(source.origin(place), [&] { detail::fitted_dims(*input, feature.dims); });
    if (is_converted_for_import(feature, model, config))
      feature.dtype = input->dtype == DType::uint8 ? DType::uint8 : DType::float32;
  }
  return features;
}

detail::ModelData conform_for_import(const Dataset& dataset, std::vector<ModelInput> features,
                                     const detail::Import& model, const RunConfig& config) {
  for (ModelInput& feature : features) {
    const auto given =
        std::ranges::find(dataset.source()->columns(), feature.column.name, &data::Column::name);
    if (!is_converted_for_import(*given, model, config)) feature.column.pixels.reset();
  }
  return conform(dataset, features);
}

/// A stored graph is refused with advice on other sizes only for inputs that may well have several.
detail::Resizing resizing_to_predict(const Dataset& dataset, const SavedModel& model,
                                     const std::vector<ModelInput>& read, bool has_code) {
  const auto is_flat = [](const ModelInput& input) {
    return input.column.dims.size() < 2 && (input.column.dims.empty() || is_floating(input.column.dtype));
  };
  if (!has_code && std::ranges::all_of(read, is_flat)) return {};
  return detail::resizing_for(dataset, model.inputs, read);
}

/// A model's only feature takes a column of any name, but not that of an input that these outputs leave out.
void refuse_unread_namesake(const data::Source& source, const SavedModel& model,
                            const std::vector<ModelInput>& read) {
  if (read.size() != 1 || detail::find_column(source, read.front().column)) return;
  for (const ModelInput& other : model.inputs) {
    if (other.column.is_label || other.encoded_as<detail::ArrayEncoding>() == nullptr ||
        !detail::find_column(source, other.column))
      continue;
    reject("these predictions take the feature '", read.front().column.name, "', but the data has '",
           other.column.name, "', which is another input of the model");
  }
}

void require_finite(const data::NamedArray& prediction, const data::Source& source, std::int64_t first_row) {
  const Array& values = prediction.array;
  if (detail::is_finite(values)) return;
  std::int64_t at = 0;
  while (std::isfinite(values.at(at))) ++at;
  const std::int64_t row = first_row + at / (values.size() / values.dims().front());
  reject(source.columns().empty() ? detail::cat("row ", row) : source.locate(0, row), ": the model's '",
         prediction.name, "' is ", std::isnan(values.at(at)) ? "NaN" : "infinite",
         " for this row, expected a finite number; its values may be far outside those of training");
}

}  // namespace

const Array& Predictions::operator[](std::string_view name) const {
  const auto found = std::ranges::find(arrays, name, &data::NamedArray::name);
  if (found != arrays.end()) return found->array;
  reject("there is no prediction '", name, "'; ", detail::suggest(name, detail::names_of(arrays)));
}

std::vector<std::string> Predictions::classes(const std::string& head) const {
  const auto found = all_classes.find(head);
  if (found == all_classes.end())
    reject("the model has no classes", head.empty() ? "" : " for the head ", head);
  const std::vector<std::string>& names = found->second;
  const std::string prefix = head.empty() ? "" : head + '/';
  std::vector<std::string> classes;
  if (const auto ids = std::ranges::find(arrays, prefix + "class_ids", &data::NamedArray::name);
      ids != arrays.end()) {
    for (std::int64_t row = 0; row < ids->array.size(); ++row)
      classes.push_back(names.at(static_cast<std::size_t>(ids->array.at(row))));
    return classes;
  }
  const Array& probabilities = (*this)[prefix + "probabilities"];
  classes.resize(probabilities.size() / names.size());
  for (std::int64_t at = 0; at < probabilities.size(); ++at) {
    std::string& listed = classes[at / names.size()];
    if (probabilities.at(at) > 0.5) listed += (listed.empty() ? "" : "|") + names[at % names.size()];
  }
  return classes;
}

Predictor::Predictor(const RunConfig& config) : Predictor(std::make_unique<State>(config, ModelFn())) {}
Predictor Predictor::load(const std::filesystem::path& model, RunConfig config) {
  config = detail::with_communicator(std::move(config));
  const bool is_imported = detail::agree(*config.communicator, [&] {
    std::error_code ignored;
    return config.communicator->rank().index == 0 && !std::filesystem::is_directory(model, ignored) &&
           !detail::is_exported_model(model);
  });
  config.model_dir = model;
  return is_imported ? Predictor(std::make_unique<State>(config, model)) : Predictor(config);
}

Predictor Predictor::untrained(const ModelFn& model_fn, const std::vector<data::Column>& features,
                               const RunConfig& config) {
  std::vector<ModelInput> inputs;
  inputs.reserve(features.size());
  for (const data::Column& column : features) {
    if (column.is_text) reject("an untrained model takes arrays, but '", column.name, "' is text");
    inputs.push_back({.column = column,
                      .pixels = column.pixels ? ModelInput::Pixels::known : ModelInput::Pixels::unknown});
  }
  const RunConfig own = detail::with_communicator(config);
  detail::Graph values;
  const auto noting_values = [&](const Scope& scope, const Features& given, const Features& labels) {
    EstimatorSpec spec = model_fn(scope, given, labels);
    values = detail::Trace::of(scope).initialization();
    return spec;
  };
  detail::SavedModel traced;
  detail::on_all_ranks(*own.communicator, [&] { traced = detail::trace_predict(noting_values, inputs); });
  return Predictor(std::make_unique<State>(own, model_fn, traced, values));
}

Predictor::Predictor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;
Predictor::~Predictor() = default;

std::vector<data::Column> Predictor::inputs(const std::vector<std::string>& outputs) const {
  if (state_->imported) return state_->declared_inputs();
  std::vector<data::Column> columns;
  for (const ModelInput& feature : state_->features_for({.outputs = outputs})) {
    for (const data::Column& source : feature.sources()) {
      if (std::ranges::find(columns, source.name, &data::Column::name) == columns.end())
        columns.push_back(source);
    }
  }
  return columns;
}

const std::vector<std::string>& Predictor::outputs() const { return state_->model.output_names; }
const std::vector<std::string>& Predictor::class_names() const { return state_->model.class_names; }
std::shared_ptr<const data::CsvOptions> Predictor::table_options() const { return state_->model.csv; }

std::vector<std::string> Predictor::unknown_words(std::string_view feature, std::string_view text) const {
  for (const ModelInput& input : state_->features) {
    if (input.column.name != feature) continue;
    if (input.vocabulary() != nullptr) return input.vocabulary()->encode(text).unknown;
    if (input.encoded_as<detail::TokenEncoding>() != nullptr) return {};
  }
  reject("the model has no text feature '", feature, "'");
}

void Predictor::State::run(const Dataset& dataset, const PredictOptions& options, const Consumer& consume,
                           std::int64_t first_row) {
  Communicator& ranks = session.communicator();
  const RunConfig& config = session.config();
  std::unique_lock turn(in_turn, std::defer_lock);
  if (ranks.rank().count > 1) turn.lock();
  const std::int64_t seed = options.seed.value_or(config.seed);
  detail::require_same(ranks, [&](detail::Fingerprint& facts) {
    facts.add("seed", seed);
    facts.add("the choice of predictions", detail::cat('[', detail::join(options.outputs), ']'));
    facts.add_data("the data to predict", dataset);
  });
  Request request{.layers = options.layers, .outputs = options.outputs};
  for (const data::Column& column : dataset.source()->columns()) {
    if (!imported && column.name.starts_with(kFedPrefix))
      request.fed_layers.push_back(column.name.substr(kFedPrefix.size()));
  }
  detail::on_all_ranks(ranks, [&] {
    if (imported) {
      request.features = imported_features(*imported, *dataset.source(), config);
    } else if (request.fed_layers.empty()) {
      const std::vector<ModelInput> read = features_for(request);
      if (!request.outputs.empty()) refuse_unread_namesake(*dataset.source(), model, read);
      request.resizing = resizing_to_predict(dataset, model, read, model_fn != nullptr);
    }
  });
  std::unique_ptr<Worker> worker = borrow(std::move(request));

  const SavedModel& compiled = worker->model;
  std::optional<detail::ModelData> data;
  detail::on_all_ranks(ranks, [&] {
    data = imported ? conform_for_import(detail::in_order(dataset), worker->features, *imported, config)
                    : conform(detail::in_order(dataset), worker->features);
    detail::log_notes(check_values(compiled.graph, *data), config);
  });
  std::map<std::string, std::vector<std::string>> classes = compiled.head_class_names;
  if (!compiled.class_names.empty()) classes[""] = compiled.class_names;
  const auto hand_over = [&](const detail::Batch& batch, std::span<const detail::View> outputs) {
    Predictions predictions{.all_classes = classes, .first_row = first_row + batch.first_example};
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      predictions.arrays.push_back({compiled.output_names[index], copy_of(outputs[index])});
      // Every rank has every row. A layer's output may rightly be infinite, as a masked logit is.
      if (index + options.layers.size() < outputs.size())
        require_finite(predictions.arrays.back(), *dataset.source(), batch.first_example);
    }
    detail::on_all_ranks(ranks, [&] { consume(compiled, std::move(predictions)); });
  };
  worker->runner.set_seed(seed);
  worker->runner.run_epoch(*data, hand_over, first_row);
  give_back(std::move(worker));
}

void Predictor::predict_batches(const Dataset& dataset, const std::function<void(Predictions)>& consume,
                                const std::vector<std::string>& layers) const {
  predict_batches(dataset, consume, PredictOptions{.layers = layers});
}

void Predictor::predict_batches(const Dataset& dataset, const std::function<void(Predictions)>& consume,
                                const PredictOptions& options) const {
  state_->run(dataset, options,
              [&](const SavedModel& /*model*/, Predictions batch) { consume(std::move(batch)); });
}

Predictions Predictor::predict(const Dataset& dataset, const std::vector<std::string>& layers) const {
  return predict(dataset, PredictOptions{.layers = layers});
}

Predictions Predictor::predict(std::vector<data::NamedArray> arrays, const PredictOptions& options) const {
  return predict(data::from_arrays(std::move(arrays)), options);
}

Predictions Predictor::predict(const Dataset& dataset, const PredictOptions& options) const {
  Predictions all;
  const auto collect = [&](Predictions batch) {
    if (batch.first_row == 0) {
      all = std::move(batch);
      for (data::NamedArray& named : all.arrays) named.array.resize_rows(dataset.source()->rows());
      return;
    }
    for (auto whole = all.arrays.begin(); const auto& [name, rows] : batch.arrays) {
      const std::size_t offset = rows.bytes().size() / rows.dims().front() * batch.first_row;
      std::ranges::copy(rows.bytes(), (whole++)->array.bytes().data() + offset);
    }
  };
  predict_batches(dataset, collect, options);
  return all;
}

Explanation Predictor::explain(std::int64_t batch_size, const ExplainOptions& options) const {
  const std::vector<data::Column> declared = state_->imported ? inputs() : std::vector<data::Column>();
  for (const data::Column& input : declared) {
    if (std::ranges::count(input.dims, -1) > 0)
      reject("the input '", input.name, "' takes any size, as ", input.dims,
             "; explain a job that has the model and data");
  }
  const SavedModel model = state_->borrow({declared})->model;
  return detail::explain({.mode = "predict", .layers = model.layers, .batch = batch_size}, model.graph,
                         model.inputs, state_->session.target(), options);
}

}  // namespace lockstep
