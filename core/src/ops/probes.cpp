#include "lockstep/detail/ops/probes.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "lockstep/debugging.h"
#include "lockstep/detail/log.h"
#include "ops/common.h"
#include "ops/scan_op.h"

namespace lockstep {
namespace detail::inline libcore {
namespace {

thread_local MutedProbes::Muted muted_probes = MutedProbes::Muted::none;

struct Probe : Rowwise {
  std::string label;

  OpKind kind() const override { return OpKind::view; }
  Types infer(const Types& inputs) const override { return {inputs.front()}; }
  Tensors gradient(const Backward& backward) const override { return {backward.dy()}; }
};

struct Print final : OpOf<Print, Probe> {
  static constexpr std::string_view kName = "print";
  static void fields(auto& op, const auto& visit) { visit("label", op.label); }
};

struct CheckNumerics final : OpOf<CheckNumerics, Probe> {
  static constexpr std::string_view kName = "check_numerics";
  static void fields(auto& op, const auto& visit) { visit("label", op.label); }
};

bool is_probe(const NodePtr& node) { return node->op_as<Probe>() != nullptr; }

void refuse_probes_in_loops(const Graph& graph) {
  for (const NodePtr& node : graph.nodes()) {
    const auto* scan = node->op_as<Scan>();
    if (scan == nullptr) continue;
    if (const auto found = std::ranges::find_if(scan->body->nodes(), is_probe);
        found != scan->body->nodes().end()) {
      reject((*found)->op->name(), " '", (*found)->op_as<Probe>()->label,
             "' is inside a loop, where it cannot report; apply it to the loop's result");
    }
    refuse_probes_in_loops(*scan->body);
  }
}

std::string printed_text(const View& view) {
  constexpr std::int64_t kShown = 8;
  const auto text_of = [&](double value) {
    return is_floating(view.dtype) ? rounded_text(value, 6) : cat(convert<std::int64_t>(value));
  };
  const std::int64_t size = view.size();
  std::string text = cat(view.dtype, ' ', Dims(view.dims.begin(), view.dims.end()), " =");
  for (std::int64_t at = 0; at < std::min(size, kShown); ++at) text += cat(' ', text_of(view.get(at)));
  if (size <= kShown) return text;

  double least = std::numeric_limits<double>::infinity(), greatest = -least, total = 0;
  std::int64_t finite = 0;
  for (std::int64_t at = 0; at < size; ++at) {
    const double value = view.get(at);
    if (!std::isfinite(value)) continue;
    least = std::min(least, value);
    greatest = std::max(greatest, value);
    total += value;
    ++finite;
  }
  text += " ...";
  if (finite > 0) {
    text += cat("; min ", text_of(least), ", mean ", rounded_text(total / static_cast<double>(finite), 6),
                ", max ", text_of(greatest));
  }
  return finite == size ? text : cat(text, "; ", size - finite, " not finite");
}

template <class Mark>
Tensor marked_as(const Tensor& x, std::string_view label) {
  Mark op;
  op.label = label;
  return apply_one(std::move(op), {x});
}

}  // namespace

void register_probes(OpRegistry& registry) { registry.add<Print, CheckNumerics>(); }

Tensor finiteness(const Tensor& x) {
  const Tensor value = cast(x, widened(x.dtype()));
  return max(select(isnan(value), static_cast<double>(Finiteness::nan), cast(isinf(value), DType::float32)));
}

const char* non_finite_text(Finiteness finiteness) {
  return finiteness == Finiteness::nan ? "NaN" : "an infinity";
}

bool is_numerics_check(const Node& node) { return node.op_as<CheckNumerics>() != nullptr; }

Probes::Probes(Graph& graph) {
  refuse_probes_in_loops(graph);
  if (std::ranges::none_of(graph.nodes(), is_probe)) return;
  Tensors watched;
  const Graph plain = rewrite(graph, [&](const Node& node, Tensors inputs) -> Tensors {
    if (node.op_as<Probe>() == nullptr) return detail::apply(node.op, std::move(inputs));
    // A recomputed copy shares the op of its original.
    if (std::ranges::count(marks_, node.op) == 0) {
      marks_.push_back(node.op);
      watched.push_back(is_numerics_check(node) ? finiteness(inputs[0]) : inputs[0]);
    }
    return inputs;
  });
  graph = Graph(joined({plain.outputs(), watched}), plain.updates());
}

std::span<const View> Probes::report(std::span<const View> outputs, bool is_first_rank) const {
  const std::span<const View> own = outputs.first(outputs.size() - marks_.size());
  std::string failure;
  for (std::size_t index = 0; index < marks_.size(); ++index) {
    const View& view = outputs[own.size() + index];
    const auto& mark = static_cast<const Probe&>(*marks_[index]);
    if (mark.name() == Print::kName) {
      if (is_first_rank && muted_probes == MutedProbes::Muted::none)
        log_info(mark.label, ": ", printed_text(view));
    } else if (failure.empty() && view.get(0) != 0) {
      failure = cat("check_numerics found ", non_finite_text(static_cast<Finiteness>(view.get<int>(0))),
                    " in '", mark.label, '\'');
    }
  }
  if (!failure.empty() && muted_probes != MutedProbes::Muted::all) throw DivergenceError(failure);
  return own;
}

MutedProbes::MutedProbes(Muted muted) : previous_(std::exchange(muted_probes, muted)) {}
MutedProbes::~MutedProbes() { muted_probes = previous_; }

}  // namespace detail::inline libcore

Tensor print(const Tensor& x, std::string_view label) { return detail::marked_as<detail::Print>(x, label); }

Tensor check_numerics(const Tensor& x, std::string_view label) {
  const bool is_always_finite = !is_floating(x.dtype()) || std::ranges::count(x.shape(), Dim(0)) > 0;
  return is_always_finite ? x : detail::marked_as<detail::CheckNumerics>(x, label);
}

}  // namespace lockstep
