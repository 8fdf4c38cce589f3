#include "execution/untrained.h"

#include <algorithm>
#include <set>

#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libtrain {
namespace {

enum class Stopped : std::uint8_t { followed, left_out };

/// What the losses read, with or without what lies behind a stop_gradient() or an assignment.
std::set<ValueId> read_by_losses(Tensors open, Stopped stopped) {
  std::set<ValueId> seen;
  while (!open.empty()) {
    const Tensor next = open.back();
    open.pop_back();
    const Node& maker = Node::of(next);
    if (!seen.insert(next).second) continue;
    if (stopped == Stopped::left_out && (is_assignment(maker) || maker.op->name() == "stop_gradient"))
      continue;
    open.insert(open.end(), maker.inputs.begin(), maker.inputs.end());
  }
  return seen;
}

/// A loss may rightly have no gradient for a part of a layer, as a gradient penalty has none for a last bias.
bool is_in_trained_layer(const Trace& trace, const Variable& variable) {
  const std::string layer = variable.name().substr(0, variable.name().rfind('/'));
  if (std::ranges::count(trace.layers(), layer, &LayerRecord::path) == 0) return false;
  return std::ranges::any_of(trace.variables_within({layer}), [&](const Variable& other) {
    return other.trainable() && trace.versions(other).size() > 1;
  });
}

}  // namespace

void require_all_trained(const Trace& trace, const Tensors& losses) {
  std::vector<Variable> idle = trace.variables();
  std::erase_if(idle, [&](const Variable& variable) {
    return !variable.trainable() || trace.versions(variable).size() > 1 || trace.is_pretrained(variable) ||
           !is_floating(variable.initial_value().dtype()) || is_in_trained_layer(trace, variable);
  });
  if (idle.empty()) return;
  const std::set<ValueId> read = read_by_losses(losses, Stopped::followed);
  const std::set<ValueId> reached = read_by_losses(losses, Stopped::left_out);
  std::vector<std::string> unread, missed;
  for (const Variable& variable : idle) {
    const Tensor& value = trace.versions(variable).front();
    if (!read.contains(value)) unread.push_back(cat('\'', variable.name(), '\''));
    if (reached.contains(value)) missed.push_back(cat('\'', variable.name(), '\''));
  }
  constexpr std::size_t kNamed = 6;
  constexpr const char* kFreeze =
      "make the layer in scope.frozen(), or list it under a job's estimator.freeze";
  if (!missed.empty()) {
    reject(
        "no phase trains ", abridged(missed, kNamed),
        ", though a loss reads them; add their scope to a phase whose loss has a gradient for them, or else ",
        kFreeze);
  }
  if (!unread.empty()) {
    reject("no phase trains ", abridged(unread, kNamed),
           ", since no loss reads them; use them in a loss, remove them, or ", kFreeze);
  }
}

}  // namespace lockstep::detail::inline libtrain
