#include "lockstep/predictor.h"

#include <algorithm>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/text.h"
#include "predictor_state.h"
#include "run/explaining.h"
#include "run/tracing.h"
#include "tables/encoding.h"

namespace lockstep {
using detail::ModelInput;
using detail::reject;
using detail::SavedModel;

const Array& Predictions::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const data::NamedArray& named : arrays) {
    if (named.name == name) return named.array;
    names.push_back(named.name);
  }
  reject("there is no prediction '", name, "'; ", detail::suggest(name, names));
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

Predictor::State::State(const RunConfig& config, const std::function<SavedModel(SavedModel)>& adapt)
    : session(config),
      model(adapt(session.require_checkpoint().model)),
      runner(session, model.graph, model.inputs) {
  if (model.output_names.empty()) reject(config.model_dir, ": the model function gives no predictions");
  for (const int index : inputs_read(model.graph, model.inputs)) features.push_back(model.inputs[index]);
  session.restore(variables_read(model.graph), detail::Session::Others::ignore);
}

Predictor::Predictor(const RunConfig& config) : Predictor(std::make_unique<State>(config, std::identity())) {}
Predictor::Predictor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;
Predictor::~Predictor() = default;

std::vector<data::Column> Predictor::inputs() const {
  std::vector<data::Column> columns;
  for (const ModelInput& feature : state_->features) {
    if (!feature.encoding) {
      columns.push_back(feature.vocabulary ? data::Column{.name = feature.column.name, .is_text = true}
                                           : feature.column);
      continue;
    }
    for (const data::Column& source : feature.encoding->sources) {
      if (std::ranges::find(columns, source.name, &data::Column::name) == columns.end())
        columns.push_back(source);
    }
  }
  return columns;
}

const std::vector<std::string>& Predictor::outputs() const { return state_->model.output_names; }
const std::vector<std::string>& Predictor::class_names() const { return state_->model.class_names; }

std::vector<std::string> Predictor::unknown_words(std::string_view feature, std::string_view text) const {
  for (const ModelInput& input : state_->features) {
    if (input.column.name == feature && input.vocabulary) return input.vocabulary->encode(text).unknown;
  }
  reject("the model has no text feature '", feature, "'");
}

Predictions Predictor::predict(const Dataset& dataset) {
  const SavedModel& model = state_->model;
  std::optional<detail::ModelData> data;
  Predictions predictions{.all_classes = model.head_class_names};
  if (!model.class_names.empty()) predictions.all_classes[""] = model.class_names;
  detail::together(state_->session.communicator(), [&] {
    data = conform(detail::in_order(dataset), state_->features);
    detail::log_notes(check_values(model.graph, *data), state_->session.config());
    for (std::size_t index = 0; index < model.output_names.size(); ++index) {
      const Tensor& output = model.graph.outputs()[index];
      const Dims dims = detail::dims_of(detail::at_batch(output.shape(), dataset.source()->rows()));
      predictions.arrays.push_back({model.output_names[index], Array(output.dtype(), dims)});
    }
  });
  state_->runner.run_epoch(*data, [&](const detail::Batch& batch, std::span<const detail::View> outputs) {
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      const std::size_t offset = outputs[index].bytes() / batch.size * batch.first_example;
      std::copy_n(outputs[index].data, outputs[index].bytes(),
                  predictions.arrays[index].array.bytes().data() + offset);
    }
  });
  return predictions;
}

Explanation Predictor::explain(std::int64_t batch_size, const ExplainOptions& options) const {
  const SavedModel& model = state_->model;
  return detail::explain({.mode = "predict", .layers = model.layers, .batch = batch_size}, model.graph,
                         model.inputs, state_->session.target(), options);
}

}  // namespace lockstep
