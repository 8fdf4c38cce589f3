#include "loop/traced_model.h"

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/ops/virtual_batches.h"
#include "loop/summaries.h"
#include "loop/training_checks.h"
#include "loop/warm_start.h"

namespace lockstep::detail::inline libtrain {

Graph TracedModel::whole_graph() const {
  Tensors outputs = step.graph.outputs();
  outputs.insert(outputs.end(), summaries.outputs().begin(), summaries.outputs().end());
  return Graph(outputs, step.graph.updates());
}

GraphChecksum TracedModel::checksum() const {
  std::uint32_t sum = graph_checksum(graph_checksum(0, step.trace->initialization()), step.graph);
  for (const TracedPhase& phase : step.phases) sum = detail::checksum(sum, cat(phase.every, ' '));
  return {sum, build_checksum()};
}

TracedModel trace_model(const Session& session, const ModelDefinition& definition, const Dataset& dataset,
                        const std::optional<Manifest>& resumed) {
  const RunConfig& config = session.config();
  const Source& source = *dataset.source();
  const std::optional<SavedModel> earlier = resumed ? std::nullopt : warm_start_model(session);
  std::optional<TracedModel> model;
  on_all_ranks(session.communicator(), [&] {
    const ModelData data = resumed ? prepare_resumed(dataset, definition, resumed->model)
                                   : prepare_new(dataset, definition, config, earlier ? &*earlier : nullptr);
    if (resumed && session.is_first()) require_known_inputs(source, data);
    const TrainGraph step = trace_train(definition.model_fn, data.columns);
    require_whole_virtual_batches(step.graph, dataset.batch_size());
    if (!resumed) require_whole_reference_batches(step.graph, std::min(dataset.batch_size(), source.rows()));
    model = {data, step, summary_graph(step.summaries), trace_predict(definition.model_fn, data.signature)};
    add_signature(model->saved, dataset, config);
    check_served_variables(model->saved, *step.trace);
    log_notes(check_values(step.graph, data), config);
  });
  require_same(session.communicator(), [&](Fingerprint& fingerprint) {
    fingerprint.add_inputs(model->data.columns);
    fingerprint.add_graph(model->whole_graph());
    for (const TracedPhase& phase : model->step.phases)
      fingerprint.add(cat("`every` of the phase '", phase.name, '\''), phase.every);
  });
  return std::move(*model);
}

void load_variables(Session& session, const TracedModel& model, bool resumes) {
  session.set_layout(model.step.graph);
  if (!resumes) return start_variables(session, model);
  const Graph initialization = model.step.trace->initialization();
  VariableTypes types;
  for (const Update& update : initialization.updates()) types[update.variable] = type_of(update.value);
  session.restore(types, Session::Others::refuse);
}

void start_variables(Session& session, const TracedModel& model) {
  session.initialize(model.step.trace->initialization());
  if (!session.config().warm_start_from.path.empty()) warm_start(session, model.step, model.saved);
}

}  // namespace lockstep::detail::inline libtrain
