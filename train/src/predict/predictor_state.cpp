#include "predict/predictor_state.h"

#include <algorithm>

#include "execution/tracing.h"
#include "inputs/graph_inputs.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/keras_import.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/pixel_ranges.h"
#include "lockstep/detail/positional_inputs.h"

namespace lockstep {
namespace {

using detail::ModelInput;
using detail::reject;
using detail::SavedModel;

constexpr std::size_t kIdleWorkers = 32;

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
  if (inputs_read(model.graph, model.inputs).empty())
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
  return layers == other.layers && fed_layers == other.fed_layers &&
         std::ranges::equal(features, other.features, alike);
}

Predictor::State::Worker::Worker(const detail::Session& session, Request compiled_for, SavedModel whole)
    : request(std::move(compiled_for)),
      model(with_fed_layers(with_layers(std::move(whole), request.layers), request.fed_layers, kFedPrefix)),
      features(features_read(model)),
      runner(session, model.graph, model.inputs) {}

Predictor::State::State(const RunConfig& config, const std::function<SavedModel(SavedModel)>& adapt)
    : session(config),
      model(with_missing_range(adapt(session.require_checkpoint().model), config)),
      features(features_read(model)) {
  if (model.output_names.empty()) reject(config.model_dir, ": the model function gives no predictions");
  session.restore(variables_read(model.graph), detail::Session::Others::ignore);
  session.fix_variables();
}

Predictor::State::State(const RunConfig& config, const std::filesystem::path& keras_file) : session(config) {
  detail::on_all_ranks(session.communicator(), [&] { keras.emplace(keras_file); });
  const std::size_t outputs = detail::KerasImport::of(*keras).settings()["outputs"].items().size();
  while (model.output_names.size() < outputs)
    model.output_names.push_back(detail::cat("output_", model.output_names.size()));
  // A model with open sizes can be built only once there is data.
  const auto is_open = [](const KerasModel::Input& input) { return std::ranges::count(input.dims, -1) > 0; };
  if (std::ranges::none_of(keras->inputs(), is_open)) give_back(borrow({declared_inputs()}));
}

std::vector<data::Column> Predictor::State::declared_inputs() const {
  std::vector<data::Column> columns;
  for (const KerasModel::Input& input : keras->inputs())
    columns.push_back({input.name, input.dtype, input.dims});
  return columns;
}

SavedModel Predictor::State::trace_keras(const std::vector<data::Column>& columns) {
  std::vector<ModelInput> inputs;
  inputs.reserve(columns.size());
  for (const data::Column& column : columns)
    inputs.push_back({.column = {column.name, column.dtype, column.dims},
                      .pixels = ModelInput::Pixels::unknown,
                      .signs = detail::ColumnSigns()});
  detail::Graph initialization;
  const auto model_fn = [&](const Scope& scope, const Features& given, const Features& /*labels*/) {
    EstimatorSpec spec;
    for (const Tensor& output : (*keras)(scope, detail::keras_inputs(scope, *keras, given)))
      spec.predictions.emplace_back(model.output_names[spec.predictions.size()], output);
    initialization = detail::Trace::of(scope).initialization();
    return spec;
  };
  SavedModel traced;
  detail::on_all_ranks(session.communicator(), [&] {
    traced = detail::trace_predict(model_fn, inputs);
    for (ModelInput& input : traced.inputs) {
      if (const auto range = detail::range_by_rescaling(traced.graph, input.key());
          range && (input.column.dims.size() > 1 || detail::has_other_image_layout(input.column.dims)))
        detail::set_pixels(input, *range);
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
    SavedModel whole = keras ? trace_keras(request.features) : model;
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
}

}  // namespace lockstep
