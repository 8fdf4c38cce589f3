#include "predict/predictor_state.h"

#include <algorithm>
#include <iterator>

#include "execution/tracing.h"
#include "inputs/graph_inputs.h"
#include "inputs/prediction_inputs.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/import.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/positional_inputs.h"
#include "lockstep/detail/tokenizer.h"

namespace lockstep {
namespace {

using detail::ModelInput;
using detail::reject;
using detail::SavedModel;

constexpr std::size_t kIdleWorkers = 32;
/// Each has memory for its size, and a folder may hold images of hundreds of sizes.
constexpr std::ptrdiff_t kIdleResizedWorkers = 8;

/// Keeps the predictions `names`, and the classes of the heads whose ids or probabilities are among them.
SavedModel with_outputs(SavedModel model, const std::vector<std::string>& names) {
  if (names.empty()) return model;
  Tensors outputs;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(model.output_names, name);
    if (found == model.output_names.end())
      reject("there is no prediction '", name, "'; ", detail::suggest(name, model.output_names));
    if (std::ranges::count(names, name) > 1) reject("the prediction '", name, "' is asked for twice");
    outputs.push_back(model.graph.outputs()[found - model.output_names.begin()]);
  }
  const auto loses_classes = [&](const std::string& prefix) {
    const bool has_ids = std::ranges::count(model.output_names, prefix + "class_ids") > 0;
    return std::ranges::count(names, prefix + (has_ids ? "class_ids" : "probabilities")) == 0;
  };
  if (loses_classes("")) model.class_names.clear();
  std::erase_if(model.head_class_names, [&](const auto& head) { return loses_classes(head.first + '/'); });
  model.output_names = names;
  model.graph = detail::Graph(std::move(outputs));
  return model;
}

Tensor activations(const SavedModel& model, const std::string& name) {
  const auto layer = std::ranges::find(model.layers, name, &detail::LayerRecord::path);
  if (layer == model.layers.end()) {
    std::vector<std::string> names;
    for (const detail::NodePtr& node : model.graph.nodes()) {  // an input, as it is after its encoding
      const auto* input = node->op_as<detail::Input>();
      if (input == nullptr || !name.starts_with("features/") || !input->key.starts_with("features/"))
        continue;
      if (input->key == name) return node->output(0);
      names.push_back(input->key);
    }
    for (const detail::LayerRecord& other : model.layers) {
      if (model.layers.size() < 20 || detail::resembles(name, other.path) || other.path.ends_with('/' + name))
        names.push_back(other.path);
    }
    reject("the model has no layer '", name, "'; ",
           names.empty() ? "`lockstep explain` lists them" : detail::suggest(name, names));
  }
  if (!layer->value) reject("the layer '", name, "' is not stored, since no prediction depends on it");
  if (layer->output.empty() || layer->output.front() != Dim::batch())
    reject("the layer '", name, "' gives ", layer->output, ", which has no row for each example");
  return layer->value;
}

SavedModel with_layers(SavedModel model, const std::vector<std::string>& layers) {
  Tensors outputs = model.graph.outputs();
  for (const std::string& name : layers) {
    if (std::ranges::count(model.output_names, name) > 0) reject("the predictions already have '", name, "'");
    outputs.push_back(activations(model, name));
    model.output_names.push_back(name);
  }
  model.graph = detail::Graph(std::move(outputs));
  return model;
}

SavedModel with_fed_layers(SavedModel model, const std::vector<std::string>& layers,
                           std::string_view prefix) {
  if (layers.empty()) return model;
  std::map<detail::ValueId, Tensor> feeds;
  for (const std::string& name : layers) {
    const Tensor value = activations(model, name);
    const Dims row = detail::dims_of(Shape(value.shape().begin() + 1, value.shape().end()));
    model.inputs.push_back({{detail::cat(prefix, name), value.dtype(), row}});
    feeds.emplace(value, detail::input(model.inputs.back().key(), detail::type_of(value)));
  }
  model.graph = detail::Graph(detail::substitute(model.graph.outputs(), std::move(feeds)));
  return model;
}

SavedModel with_input_range(SavedModel model, const RunConfig& config) {
  if (!config.input_range) return model;
  // A generator has images among its inputs, but predicts without them.
  if (inputs_read(model.graph, model.inputs).empty() && detail::prediction_inputs(model.graph).empty())
    reject("input_range would do nothing, since the model takes no input");
  detail::set_input_range(model.inputs, *config.input_range);
  return model;
}

/// `input_range` is for a model that does not know its range. The weights of any other suit only their own.
SavedModel with_missing_range(const SavedModel& model, const RunConfig& config) {
  SavedModel told = with_input_range(model, config);
  for (std::size_t index = 0; index < model.inputs.size(); ++index) {
    const ModelInput& input = model.inputs[index];
    const std::optional<data::PixelRange> own = input.column.pixels;
    if (input.pixels != ModelInput::Pixels::known || !own || own == told.inputs[index].column.pixels)
      continue;
    reject("the model's '", input.column.name, "' was trained on pixels from ", own->black, " to ",
           own->white, "; leave out input_range, and give an array's own range as pixel_range");
  }
  return told;
}

SavedModel with_prediction_inputs(SavedModel model) {
  std::ranges::copy(detail::prediction_inputs(model.graph), std::back_inserter(model.inputs));
  return model;
}

/// `inputs` may include those of prediction_input(), which then have the sizes that they state.
SavedModel trace_at_sizes(const ModelFn& model_fn, std::vector<ModelInput> inputs) {
  const detail::PredictionInputSizes sizes(inputs);
  std::erase_if(inputs, [](const ModelInput& input) { return input.predict_only; });
  return with_prediction_inputs(detail::trace_predict(model_fn, inputs));
}

/// `stated` is what ArrayEncoding::description() wrote into an .onnx export.
void take_stated_pixels(ModelInput& input, const detail::Setting& stated) {
  namespace schema = detail::schema;
  const detail::Schema pixels = schema::integer().at_least(0).at_most(1 << 14);
  const std::vector<double> range =
      schema::list(schema::number()).sized(2, 2).check(stated["range"]).numbers();
  detail::set_pixels(input, {range.front(), range.back()});
  input.column.random_crop = pixels.check(stated["crop_margin"]).integer();
  if (const detail::Setting fit = stated["resize"])
    input.column.fit = {pixels.check(fit["shorter_side"]).integer(), fit["filter"].text() == "bicubic"};
}

std::vector<ModelInput> features_read(const SavedModel& model) {
  std::vector<ModelInput> features;
  for (const int index : inputs_read(model.graph, model.inputs)) features.push_back(model.inputs[index]);
  return features;
}

}  // namespace

bool Predictor::State::Request::operator==(const Request& other) const {
  const auto alike = [](const data::Column& a, const data::Column& b) {
    return a.name == b.name && a.dtype == b.dtype && a.dims == b.dims;
  };
  return layers == other.layers && fed_layers == other.fed_layers && outputs == other.outputs &&
         std::ranges::equal(resizing.inputs, other.resizing.inputs, alike, &ModelInput::column,
                            &ModelInput::column) &&
         std::ranges::equal(features, other.features, alike);
}

SavedModel Predictor::State::Request::applied_to(SavedModel whole) const {
  return with_fed_layers(with_layers(with_outputs(std::move(whole), outputs), layers), fed_layers,
                         kFedPrefix);
}

Predictor::State::Worker::Worker(const detail::Session& session, Request compiled_for, SavedModel whole)
    : request(std::move(compiled_for)),
      model(request.applied_to(std::move(whole))),
      features(features_read(model)),
      runner(session, model.graph, model.inputs) {}

Predictor::State::State(const RunConfig& config, ModelFn function)
    : session(config), model_fn(std::move(function)), model(load_model()), features(features_read(model)) {
  if (model.output_names.empty()) reject(config.model_dir, ": the model function gives no predictions");
  session.ignore_device_scopes();
  session.restore(variables_read(model.graph), detail::Session::Others::ignore);
  session.fix_variables();
}

Predictor::State::State(const RunConfig& config, ModelFn function, const SavedModel& traced,
                        const detail::Graph& values)
    : session(config),
      model_fn(std::move(function)),
      model(with_prediction_inputs(traced)),
      features(features_read(model)) {
  if (model.output_names.empty()) reject("the model function gives no predictions");
  session.ignore_device_scopes();
  session.initialize(values);
  session.fix_variables();
}

Predictor::State::State(const RunConfig& config, const std::filesystem::path& imported_file)
    : session(config) {
  detail::on_all_ranks(session.communicator(), [&] { imported = detail::open_import(imported_file); });
  model.output_names = imported->output_names();
  // A model with open sizes can be built only once there is data.
  const auto is_open = [](const ImportedModel::Input& input) {
    return std::ranges::count(input.dims, -1) > 0;
  };
  if (std::ranges::none_of(imported->inputs(), is_open)) give_back(borrow({declared_inputs()}));
}

SavedModel Predictor::State::load_model() {
  SavedModel loaded = session.require_checkpoint().model;
  if (model_fn) {
    const std::shared_ptr<const data::CsvOptions> csv = loaded.csv;
    loaded = detail::trace_predict(model_fn, loaded.inputs);
    loaded.csv = csv;
  }
  return with_prediction_inputs(with_missing_range(loaded, session.config()));
}

std::vector<ModelInput> Predictor::State::features_for(const Request& request) {
  {
    const std::scoped_lock lock(mutex_);
    for (const std::unique_ptr<Worker>& worker : idle_) {
      if (worker->request == request) return worker->features;
    }
  }
  return features_read(request.applied_to(model));
}

SavedModel Predictor::State::trace_resized(const Request& request) const {
  if (!model_fn) {
    reject(request.resizing.reason, "; ", session.config().model_dir,
           " is read as a graph of that one size, without the code that built it. A model that suits other "
           "sizes takes them through Estimator::predictor(), or by `lockstep predict` on the model directory "
           "of its job, and either can export it at another size");
  }
  const auto trace = [&](const std::vector<ModelInput>& inputs) {
    return request.applied_to(trace_at_sizes(model_fn, inputs)).graph;
  };
  SavedModel traced;
  detail::on_all_ranks(session.communicator(), [&] {
    detail::require_resizable(trace, model.inputs, request.resizing);
    traced = trace_at_sizes(model_fn, request.resizing.inputs);
  });
  traced.csv = model.csv;
  return traced;
}

std::vector<data::Column> Predictor::State::declared_inputs() const {
  std::vector<data::Column> columns;
  for (const ImportedModel::Input& input : imported->inputs())
    columns.push_back(
        {.name = input.name, .dtype = input.dtype, .dims = input.dims, .is_text = !input.tokenizer.empty()});
  return columns;
}

SavedModel Predictor::State::trace_imported(const std::vector<data::Column>& columns) {
  std::vector<ModelInput> inputs;
  inputs.reserve(columns.size());
  for (const data::Column& column : columns) {
    inputs.push_back({.column = {column.name, column.dtype, column.dims},
                      .pixels = ModelInput::Pixels::unknown,
                      .signs = detail::ColumnSigns()});
    if (!column.is_text) continue;
    const ImportedModel::Input& own = imported->inputs().at(inputs.size() - 1);
    inputs.back().column = {column.name, own.dtype, own.dims};
    inputs.back().encoding = std::make_shared<detail::TokenEncoding>(own.tokenizer);
  }
  detail::Graph initialization;
  const auto run_file = [&](const Scope& scope, const Features& given, const Features& /*labels*/) {
    EstimatorSpec spec;
    detail::Freezing by_flags;
    for (const detail::Masked& output :
         imported->build(scope, detail::imported_inputs(scope, *imported, given), by_flags, {}))
      spec.predictions.emplace_back(model.output_names[spec.predictions.size()], output.tensor);
    initialization = detail::Trace::of(scope).initialization();
    return spec;
  };
  SavedModel traced;
  detail::on_all_ranks(session.communicator(), [&] {
    traced = detail::trace_predict(run_file, inputs);
    const bool is_one_to_one = traced.inputs.size() == imported->inputs().size();
    for (std::size_t place = 0; ModelInput& input : traced.inputs) {
      if (const detail::Setting stated =
              is_one_to_one ? imported->stated_pixels(imported->inputs()[place++].name) : detail::Setting()) {
        take_stated_pixels(input, stated);
      } else if (const auto range = detail::range_by_rescaling(traced.graph, input.key());
                 range &&
                 (input.column.dims.size() > 1 || detail::has_other_image_layout(input.column.dims))) {
        detail::set_pixels(input, *range);
      }
    }
    traced = with_input_range(std::move(traced), session.config());
  });
  if (!has_variables_) {
    session.initialize(initialization);
    session.fix_variables();
    has_variables_ = true;
  }
  return traced;
}

std::unique_ptr<Predictor::State::Worker> Predictor::State::borrow(Request request) {
  const std::scoped_lock lock(mutex_);
  const auto idle =
      std::ranges::find_if(idle_, [&](const auto& worker) { return worker->request == request; });
  if (idle == idle_.end()) {
    SavedModel whole = imported ? trace_imported(request.features) : model;
    if (request.resizing) whole = trace_resized(request);
    return std::make_unique<Worker>(session, std::move(request), std::move(whole));
  }
  std::unique_ptr<Worker> worker = std::move(*idle);
  idle_.erase(idle);
  return worker;
}

void Predictor::State::give_back(std::unique_ptr<Worker> worker) {
  const std::scoped_lock lock(mutex_);
  idle_.push_front(std::move(worker));
  if (idle_.size() > kIdleWorkers) idle_.pop_back();
  std::ptrdiff_t resized = 0;
  idle_.remove_if(
      [&](const auto& idle) { return idle->request.resizing && ++resized > kIdleResizedWorkers; });
}

}  // namespace lockstep
