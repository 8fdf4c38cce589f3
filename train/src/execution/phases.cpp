#include "execution/phases.h"

#include <algorithm>
#include <set>

#include "execution/untrained.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libtrain {
namespace {

std::string state_scope_of(const std::string& phase) {
  return phase.empty() ? "optimizer" : phase + "_optimizer";
}

void inherit_optimizer(Phase& phase, std::span<const Phase> earlier) {
  const auto owner = std::ranges::find(earlier, phase.shares_optimizer_with, &Phase::name);
  if (owner == earlier.end()) {
    reject("the phase '", phase.name, "' shares the optimizer of '", phase.shares_optimizer_with,
           "', which is no earlier phase",
           earlier.empty() ? "" : "; " + suggest(phase.shares_optimizer_with, names_of(earlier)));
  }
  if (!phase.optimizer) phase.optimizer = owner->optimizer;
  if (phase.scope.paths.empty()) phase.scope = owner->scope;
  if (!owner->shares_optimizer_with.empty()) phase.shares_optimizer_with = owner->shares_optimizer_with;
}

/// Checked, and with their defaults filled in.
std::vector<Phase> phases_of(const EstimatorSpec& spec) {
  std::vector<Phase> phases = spec.phases;
  if (phases.empty()) {
    if (!spec.loss || !spec.optimizer)
      reject("in Mode::train the model function must return a loss and an optimizer, or phases");
    phases.push_back({.loss = [loss = spec.loss] { return loss; }, .optimizer = spec.optimizer});
  }
  for (std::size_t index = 0; index < phases.size(); ++index) {
    Phase& phase = phases[index];
    const std::span<const Phase> earlier = std::span(phases).first(index);
    if (std::ranges::count(earlier, phase.name, &Phase::name) > 0)
      reject("two phases are named '", phase.name, "'");
    if (!phase.loss) reject("the phase '", phase.name, "' has no loss");
    if (phase.every < 1)
      reject("the phase '", phase.name, "': expected `every` of 1 or more, found ", phase.every);
    if (!phase.shares_optimizer_with.empty()) inherit_optimizer(phase, earlier);
    if (phase.scope.paths.empty()) phase.scope = "";
  }
  return phases;
}

void require_scopes_hold_variables(const Trace& trace, const Phase& phase) {
  for (const std::string& path : phase.scope.paths) {
    if (path.empty() || !trace.variables_within({path}).empty()) continue;
    const auto depth = std::ranges::count(path, '/');
    std::set<std::string> known;
    for (const Variable& variable : trace.variables()) {
      std::vector<std::string> parts = split_at(variable.name(), '/');
      parts.resize(std::min(std::ssize(parts), depth + 1));
      if (variable.trainable()) known.insert(join(parts, "/"));
    }
    reject("the phase '", phase.name, "' trains the scope '", path, "', which holds no variable",
           known.empty() ? "" : "; " + suggest(path, {known.begin(), known.end()}));
  }
}

void minimize_in_phase(Trace& trace, const Phase& phase, const Tensor& loss) {
  const bool shares = !phase.shares_optimizer_with.empty();
  const Scope state = trace.root().in(state_scope_of(shares ? phase.shares_optimizer_with : phase.name),
                                      shares ? Reuse::automatic : Reuse::no);
  const auto minimize = [&] {
    phase.optimizer.minimize(state, loss, trace.variables_within(phase.scope.paths));
  };
  if (phase.name.empty()) return minimize();
  located(cat("the phase '", phase.name, '\''), minimize);
}

TracedPhase trace_phase(Trace& trace, const Phase& phase) {
  std::map<std::string, std::size_t> versions_before;
  for (const Variable& variable : trace.variables())
    versions_before[variable.name()] = trace.versions(variable).size();
  std::map<ValueId, Tensor> normalized_before = trace.normalized_kernels();

  trace.begin_phase(phase.name);
  const Tensor own_loss = phase.loss();
  require_scopes_hold_variables(trace, phase);
  const Tensor loss = trace.with_penalties(phase.scope.paths, own_loss);
  minimize_in_phase(trace, phase, loss);
  TracedPhase traced{.name = phase.name, .every = phase.every, .gradients = trace.latest_gradients()};
  if (phase.after_update) phase.after_update();
  traced.loss = traced.reported_loss = cast(loss, DType::float64);
  if (phase.every == 1) return traced;

  // A variable holds the latest loss, so that a resumed run logs the same.
  const Variable latest = trace.root()
                              .in(state_scope_of(phase.name))
                              .variable("latest_loss", {}, DType::float64, {.trainable = false});
  latest.assign(traced.loss);
  traced.reported_loss = latest.value();
  for (const Variable& variable : trace.variables()) {
    const Tensors& versions = trace.versions(variable);
    const std::size_t first = std::max<std::size_t>(versions_before[variable.name()], 1);
    for (const Tensor& assigned : std::span(versions).subspan(first))
      traced.values_before.emplace(assigned, versions[first - 1]);
  }
  // Later phases must make their own rounds of power iteration, since this one's may be skipped.
  trace.normalized_kernels() = std::move(normalized_before);
  return traced;
}

}  // namespace

TracedPhases trace_phases(Trace& trace, const EstimatorSpec& spec) {
  TracedPhases traced;
  Tensors losses;
  for (const Phase& phase : phases_of(spec)) {
    losses.push_back(traced.phases.emplace_back(trace_phase(trace, phase)).loss);
    if (const auto& end = phase.optimizer.schedule_end();
        end && (!traced.schedule_end || end->steps < traced.schedule_end->steps))
      traced.schedule_end = end;
  }
  for (const TracedPhase& phase : traced.phases) {
    for (const Variable& slot : trace.root().in(state_scope_of(phase.name)).variables())
      traced.optimizer_variables.push_back(slot.name());
  }
  require_all_trained(trace, losses);
  return traced;
}

ActivePhases active_phases(const std::vector<TracedPhase>& phases, std::int64_t completed_steps) {
  ActivePhases active;
  active.reserve(phases.size());
  for (const TracedPhase& phase : phases) active.push_back(completed_steps % phase.every == 0);
  return active;
}

Graph with_phases(const Graph& graph, const std::vector<TracedPhase>& phases, const ActivePhases& active) {
  std::map<ValueId, Tensor> skipped;
  for (std::size_t index = 0; index < phases.size(); ++index) {
    if (!active[index])
      skipped.insert(phases[index].values_before.begin(), phases[index].values_before.end());
  }
  if (skipped.empty()) return graph;

  Tensors needed = graph.results();
  for (const auto& [assigned, before] : skipped) needed.push_back(before);
  std::map<ValueId, Tensor> rebuilt;
  for (const NodePtr& node : ancestors(needed)) {
    if (const auto found = skipped.find(node->output(0)); found != skipped.end()) {
      rebuilt.emplace(found->first, rebuilt.at(found->second));
      continue;
    }
    Tensors inputs = node->inputs;
    for (Tensor& input : inputs) input = rebuilt.at(input);
    const OriginGuard origin(node->origin);
    const Tensors outputs = detail::apply(node->op, std::move(inputs));
    for (int index = 0; index < std::ssize(outputs); ++index)
      rebuilt.emplace(node->output(index), outputs[index]);
  }
  const Graph whole = graph.with_results([&](const Tensor& result) { return rebuilt.at(result); });
  std::vector<Update> updates = whole.updates();
  std::erase_if(updates, [](const Update& update) { return !is_assignment(Node::of(update.value)); });
  return Graph(whole.outputs(), std::move(updates));
}

}  // namespace lockstep::detail::inline libtrain
