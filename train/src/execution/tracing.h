// Calling a model function, once per mode, to get a graph.
#pragma once

#include "execution/phases.h"
#include "lockstep/detail/manifest.h"
#include "lockstep/estimator.h"

namespace lockstep::detail::inline libtrain {

/// The step in which every phase runs. The outputs are the reported losses of the phases, as float64.
struct TrainGraph : TracedPhases {
  std::shared_ptr<Trace> trace;
  Graph graph;
  std::map<std::string, Summary> summaries;
};
TrainGraph trace_train(const ModelFn& model_fn, const std::vector<ModelInput>& inputs);
/// Rejects a run to `last_step` whose last steps would have a learning rate of 0.
void require_schedule_covers(const TrainGraph& traced, std::int64_t last_step);

/// The outputs are the states of the metrics in order, as float64.
struct EvalGraph {
  Graph graph;
  std::map<std::string, Metric> metrics;
  std::map<std::string, std::vector<std::string>> class_names;  ///< by head
};
EvalGraph trace_eval(const ModelFn& model_fn, const std::vector<ModelInput>& inputs);

SavedModel trace_predict(const ModelFn& model_fn, const std::vector<ModelInput>& features);

/// What a new model shows of its inputs, before they are settled.
struct Survey {
  Graph graph;  ///< of its predictions
  std::map<std::string, InputNeeds> needs;
};
Survey survey(const ModelFn& model_fn, const std::vector<ModelInput>& features);

/// A trace whose batch_statistics() are what batch norm finds while the model predicts by those of each
/// batch.
std::shared_ptr<Trace> trace_batch_statistics(const ModelFn& model_fn,
                                              const std::vector<ModelInput>& features);

/// From each variable that starts as a copy of another, as an average of weights does, to that other.
using Originals = std::map<std::string, std::string>;
Originals originals_of_copies(const Trace& trace);

/// The built-in layers, and then a record for each variable outside them, such as a custom layer's. An
/// optimizer's state and an average of weights are no part of the model, and are left out.
std::vector<LayerRecord> layers_and_variables(const Trace& trace,
                                              const std::vector<std::string>& optimizer_variables = {});

/// The variables that a graph reads.
std::map<std::string, TensorType> variables_read(const Graph& graph);

}  // namespace lockstep::detail::inline libtrain
