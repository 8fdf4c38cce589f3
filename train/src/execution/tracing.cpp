#include "execution/tracing.h"

#include <algorithm>
#include <set>

#include "execution/averages.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/table_encoding.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/tokenizer.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libtrain {
namespace {

/// 0 unless the input is text.
std::int64_t id_count(const ModelInput& input) {
  if (const auto* tokens = input.encoded_as<TokenEncoding>()) return tokens->tokenizer.size();
  return input.vocabulary() != nullptr ? input.vocabulary()->size() : 0;
}

/// Other ids than its tokenizer's would fit a network, and mean nothing to it. An array of ids is the user's
/// own.
void require_own_tokens(Trace& trace, const std::vector<ModelInput>& inputs) {
  for (const ModelInput& input : inputs) {
    const auto needs = trace.input_needs().find(input.key());
    if (needs == trace.input_needs().end() || needs->second.tokenizer.empty() ||
        input.encoded_as<ArrayEncoding>() != nullptr)
      continue;
    const auto* tokens = input.encoded_as<TokenEncoding>();
    if (tokens != nullptr && tokens->tokenizer.definition() == needs->second.tokenizer) continue;
    reject(
        "a network with its own tokenizer reads '", input.column.name,
        "', which the model encodes otherwise; it must be a plain column of text that the network has read, "
        "in the predictions too, since the model was new");
  }
}

EstimatorSpec call(const ModelFn& model_fn, Trace& trace, const std::vector<ModelInput>& inputs) {
  std::vector<Features::Feature> features;
  std::vector<Features::Feature> labels;
  for (const ModelInput& in : inputs) {
    if (in.column.is_label && trace.mode() == Mode::predict) continue;
    Shape shape = shape_of(in.column.dims);
    shape.insert(shape.begin(), Dim::batch());
    (in.column.is_label ? labels : features)
        .push_back({in.column.name, input(in.key(), {in.column.dtype, shape}), id_count(in)});
  }
  const char* what = trace.mode() == Mode::predict
                         ? "labels (Mode::predict has none, so return before using them)"
                         : "labels";
  EstimatorSpec spec = model_fn(trace.root(), Features(std::move(features), "features", encodings_of(inputs)),
                                Features(std::move(labels), what));
  if (!trace.surveys()) require_own_tokens(trace, inputs);
  return spec;
}

/// The rows weigh a batch's loss, so that a short last batch counts for what it is.
Metric mean_loss(const Tensor& loss) {
  if (loss.rank() != 0)
    reject("expected the loss to be a scalar, such as mean(losses), found ", loss.shape());
  return metrics::mean(broadcast_to(loss, {Dim::batch()}));
}

}  // namespace

TrainGraph trace_train(const ModelFn& model_fn, const std::vector<ModelInput>& inputs) {
  const auto trace = std::make_shared<Trace>(Mode::train);
  EstimatorSpec spec = call(model_fn, *trace, inputs);
  TracedPhases traced = trace_phases(*trace, spec);
  update_averages(*trace, traced.optimizer_variables);
  for (const auto& [name, added] : trace->summaries()) {
    const Summary summary =
        added.is_histogram ? Summary::histogram(added.value) : Summary::scalar(added.value);
    if (!spec.summaries.emplace(name, summary).second) reject("two summaries are named '", name, "'");
  }
  Tensors losses;
  losses.reserve(traced.phases.size());
  for (const TracedPhase& phase : traced.phases) losses.push_back(phase.reported_loss);
  return {std::move(traced), trace, Graph(losses, trace->updates()), std::move(spec.summaries)};
}

void require_schedule_covers(const TrainGraph& traced, std::int64_t last_step) {
  const std::optional<LearningRate::End>& end = traced.schedule_end;
  if (!end || last_step <= end->steps) return;
  reject(end->key, ": the schedule's rate is 0 after ", counted(end->steps, "step"), ", so a run to step ",
         last_step, " would learn nothing from there on; ",
         end->advice ? end->advice(last_step - end->steps) : "lengthen the schedule",
         end->steps > 0 ? cat(", or set train.steps to ", end->steps) : "");
}

// Evaluating and predicting drop the model function's assignments: they never change a model.

EvalGraph trace_eval(const ModelFn& model_fn, const std::vector<ModelInput>& inputs) {
  const auto trace = std::make_shared<Trace>(Mode::eval);
  EstimatorSpec spec = call(model_fn, *trace, inputs);
  if (spec.loss) spec.metrics.try_emplace("loss", mean_loss(trace->with_penalties(trace->root(), spec.loss)));
  if (spec.metrics.empty()) reject("in Mode::eval the model function must return a loss or metrics");
  Tensors states;
  for (const auto& [name, metric] : spec.metrics) {
    if (!metric.result && !metric.array_result) reject("the metric '", name, "' has no result function");
    for (const Tensor& state : metric.state) {
      if (batch_axis(state.shape()) && !metric.merge)
        reject("the metric '", name, "' must sum its state of ", state.shape(), " over the batch");
      states.push_back(cast(state, DType::float64));
    }
  }
  if (!spec.class_names.empty()) spec.head_class_names[""] = spec.class_names;
  return {Graph(states), std::move(spec.metrics), std::move(spec.head_class_names)};
}

SavedModel trace_predict(const ModelFn& model_fn, const std::vector<ModelInput>& features) {
  const auto trace = std::make_shared<Trace>(Mode::predict);
  const EstimatorSpec spec = call(model_fn, *trace, features);
  Tensors outputs;
  std::vector<std::string> names;
  for (const auto& [name, tensor] : spec.predictions) {
    if (tensor.rank() == 0 || tensor.dim(0) != Dim::batch() || batch_axis_count(tensor.shape()) != 1) {
      reject("the prediction '", name, "' must have one row per example, as [B, ...], but is ",
             tensor.shape());
    }
    if (std::ranges::find(names, name) != names.end()) reject("two predictions are named '", name, "'");
    names.push_back(name);
    outputs.push_back(cast(tensor, widened(tensor.dtype())));
  }
  return {features,         Graph(outputs),       names, layers_and_variables(*trace),
          spec.class_names, spec.head_class_names};
}

Survey survey(const ModelFn& model_fn, const std::vector<ModelInput>& features) {
  const auto trace = std::make_shared<Trace>(Mode::predict);
  trace->start_survey();
  Tensors outputs;
  for (const auto& [name, tensor] : call(model_fn, *trace, features).predictions) outputs.push_back(tensor);
  return {Graph(outputs), trace->input_needs()};
}

std::shared_ptr<Trace> trace_batch_statistics(const ModelFn& model_fn,
                                              const std::vector<ModelInput>& features) {
  const auto trace = std::make_shared<Trace>(Mode::predict);
  trace->start_recalibration();
  call(model_fn, *trace, features);
  return trace;
}

Originals originals_of_copies(const Trace& trace) {
  std::map<ValueId, std::string> by_start;
  Originals originals;
  for (const Variable& variable : trace.variables()) {
    const auto [first, is_first] = by_start.try_emplace(variable.initial_value(), variable.name());
    if (!is_first && !variable.trainable()) originals[variable.name()] = first->second;
  }
  return originals;
}

std::vector<LayerRecord> layers_and_variables(const Trace& trace,
                                              const std::vector<std::string>& optimizer_variables) {
  std::vector<LayerRecord> records = trace.layers();
  std::set<std::string> listed(optimizer_variables.begin(), optimizer_variables.end());
  for (const LayerRecord& layer : records) listed.insert(layer.path);
  for (const auto& [copy, original] : originals_of_copies(trace)) listed.insert(copy);
  for (const Variable& variable : trace.variables()) {
    std::filesystem::path owner = variable.name();
    while (owner.has_relative_path() && !listed.contains(owner)) owner = owner.parent_path();
    if (owner.has_relative_path()) continue;
    LayerRecord& record = records.emplace_back(variable.name(), "variable", variable.initial_value().shape());
    (variable.trainable() ? record.trainable_parameters : record.other_parameters) =
        element_count(dims_of(record.output));
  }
  return records;
}

std::map<std::string, TensorType> variables_read(const Graph& graph) {
  std::map<std::string, TensorType> variables;
  for (const NodePtr& node : graph.nodes()) {
    if (const auto* stored = node->op_as<StoredValue>()) variables[stored->key] = stored->type;
  }
  return variables;
}

}  // namespace lockstep::detail::inline libtrain
