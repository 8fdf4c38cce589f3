#include "loop/diagnosis.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "lockstep/detail/agreement.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/probes.h"

namespace lockstep::detail::inline libtrain {
namespace {

/// The history of a tensor that is not finite.
struct Taint {
  Finiteness finiteness;
  const Node* source;  ///< made the first such number, from finite ones
  Finiteness at_source;
  const Node* nan_maker;  ///< null if the tensor has no NaN
};

/// NaN is a likelier cause than an infinity, and a computed infinity than a mask's constant one.
bool is_likelier(const Taint& a, const Taint& b) {
  const auto order = [](const Taint& taint) {
    return std::tuple(taint.finiteness != Finiteness::nan, taint.source->op_as<Constant>() != nullptr,
                      taint.source->serial);
  };
  return order(a) < order(b);
}

/// The tensors that are not finite, leaving out views.
std::map<ValueId, Finiteness> watch_tensors(const Session& session, const Graph& graph,
                                            const std::vector<std::string>& keys, const Batch& batch,
                                            std::int64_t step) {
  const Tensors results = graph.results();
  std::set<ValueId> read(results.begin(), results.end());
  for (const NodePtr& node : graph.nodes()) read.insert(node->inputs.begin(), node->inputs.end());

  // Each tensor is looked at as soon as it is made, so that it lives no longer than in the step.
  std::vector<ValueId> watched;
  Tensors verdicts;
  rewrite(graph, [&](const Node& node, Tensors inputs) {
    const Tensors outputs = detail::apply(node.op, std::move(inputs));
    for (int index = 0; index < std::ssize(outputs) && node.op->kind() != OpKind::view; ++index) {
      const Tensor& output = outputs[index];
      if (!is_floating(output.dtype()) || std::ranges::count(output.shape(), Dim(0)) > 0 ||
          !read.contains(node.output(index)))
        continue;
      watched.emplace_back(node.output(index));
      verdicts.push_back(finiteness(output));
    }
    return outputs;
  });

  Runner runner(session, Graph(verdicts), keys);
  on_all_ranks(session.communicator(), [&] { runner.program().prepare(batch.size); });
  const MutedProbes muted(MutedProbes::Muted::all);
  const std::span<const View> found = runner.run(batch, step, 0);
  std::map<ValueId, Finiteness> bad;
  for (std::size_t index = 0; index < watched.size(); ++index) {
    if (const int verdict = found[index].get<int>(0); verdict > 0)
      bad.emplace(watched[index], static_cast<Finiteness>(verdict));
  }
  return bad;
}

Taint taint_of(const Node& node, Finiteness finiteness, const std::map<ValueId, Taint>& taints) {
  const Taint* inherited = nullptr;
  for (const Tensor& input : node.inputs) {
    const auto found = taints.find(input);
    if (found != taints.end() && (inherited == nullptr || is_likelier(found->second, *inherited)))
      inherited = &found->second;
  }
  Taint taint = inherited != nullptr ? *inherited : Taint{finiteness, &node, finiteness, nullptr};
  taint.finiteness = finiteness;
  if (finiteness == Finiteness::nan && taint.nan_maker == nullptr) taint.nan_maker = &node;
  return taint;
}

/// The layer of a node, or else the latest layer before it.
std::string place_of(const Node& node) {
  const std::string& layer = node.origin.layer;
  if (!layer.empty()) return cat("in the layer '", layer, '\'');
  if (node.origin.backward) return "outside any layer";
  std::string latest;
  for (const NodePtr& earlier : ancestors(node.inputs)) {
    if (!earlier->origin.layer.empty() && !is_assignment(*earlier)) latest = earlier->origin.layer;
  }
  return latest.empty() ? "outside any layer" : cat("after the layer '", latest, '\'');
}

std::string deed_of(const Node& node, Finiteness made) {
  const char* what = non_finite_text(made);
  const Origin& origin = node.origin;
  if (const auto* input = node.op_as<Input>()) return cat("the input '", input->key, "' holds ", what);
  if (const auto* stored = node.op_as<StoredValue>())
    return cat("the variable '", stored->key, "' holds ", what);
  if (node.op_as<Constant>() != nullptr) return cat("a constant ", place_of(node), " holds ", what);
  if (!origin.gradient_of.empty())
    return cat("the gradient of '", origin.gradient_of, "' ", place_of(node), " made ", what,
               " in the backward pass");
  if (origin.layer.substr(0, origin.layer.find('/')).ends_with("optimizer"))
    return cat('\'', node.op->name(), "' in '", origin.layer, "' made ", what, " in the update");
  return cat('\'', node.op->name(), "' ", place_of(node), " made ", what, " in the forward pass");
}

std::string story_of(const Taint& taint) {
  std::string first = deed_of(*taint.source, taint.at_source);
  if (taint.nan_maker == nullptr || taint.nan_maker == taint.source) return first;
  return cat(first, ", from which ", deed_of(*taint.nan_maker, Finiteness::nan));
}

}  // namespace

std::string diagnose(const Session& session, const Graph& graph, const std::vector<std::string>& keys,
                     const Batch& batch, std::int64_t step) {
  const std::map<ValueId, Finiteness> bad = watch_tensors(session, graph, keys, batch, step);
  const std::set<ValueId> losses(graph.outputs().begin(), graph.outputs().end());
  std::map<ValueId, Taint> taints;
  const Taint* first = nullptr;
  for (const NodePtr& node : graph.nodes()) {
    for (const Tensor& output : node->outputs()) {
      if (node->op->kind() == OpKind::view && taints.contains(node->inputs[0])) {
        taints.emplace(output, taints.at(node->inputs[0]));
      } else if (const auto found = bad.find(output); found != bad.end()) {
        taints.emplace(output, taint_of(*node, found->second, taints));
      } else {
        continue;
      }
      const Taint& taint = taints.at(output);
      const bool does_harm = losses.contains(output) || is_numerics_check(*node) || is_assignment(*node);
      if (does_harm && (first == nullptr || taint.source->serial < first->source->serial)) first = &taint;
    }
  }
  return first != nullptr ? story_of(*first) : "";
}

}  // namespace lockstep::detail::inline libtrain
