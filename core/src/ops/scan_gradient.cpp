// The gradient of a scan is a scan in the opposite direction, whose state is the cotangent of the state.

#include "lockstep/detail/autodiff.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/reductions.h"
#include "ops/common.h"
#include "ops/scan_op.h"

namespace lockstep::detail::inline libcore {
namespace {

/// Makes a result from the histories of the backward scan.
using Total = std::function<Tensor(const Tensors& histories)>;

Total history_of(const Tensor& value, Tensors& kept) {
  kept.push_back(value);
  return [at = kept.size() - 1](const Tensors& histories) { return histories[at]; };
}

/// Plans the sum of `term` over all steps, and adds the values whose histories that needs to `kept`.
/// A weight's gradient is a sum over the rows too. Taken after the loop, it is one large product in place of
/// many small ones, and the loop keeps the rows apart, as splitting it over ranks requires.
Total sum_over_time(const Tensor& term, Tensors& kept) {
  const Node& node = Node::of(term);
  if (node.op->kind() == OpKind::view && node.op->is_linear()) {
    return [inner = sum_over_time(node.inputs[0], kept), shape = term.shape()](const Tensors& histories) {
      return reshape(inner(histories), shape);
    };
  }
  if (node.op->primitive() == Primitive::add && node.inputs[0].shape() == node.inputs[1].shape()) {
    const Total first = sum_over_time(node.inputs[0], kept);
    const Total second = sum_over_time(node.inputs[1], kept);
    return [=](const Tensors& histories) { return first(histories) + second(histories); };
  }
  if (const auto* product = node.op_as<MatMul>();
      product && product->transpose_a && !product->transpose_b && term.rank() == 2) {
    const Total left = history_of(node.inputs[0], kept);
    const Total right = history_of(node.inputs[1], kept);
    return [=](const Tensors& histories) {
      const Tensor a = reshape(left(histories), {-1, term.dim(0)});
      return matmul(a, reshape(right(histories), {-1, term.dim(1)}), true);
    };
  }
  const auto* reduction = node.op_as<Reduction>();
  const bool sums = reduction != nullptr && reduction->combiner() == Combiner::sum;
  const Tensor summed = sums ? node.inputs[0] : term;
  const std::int64_t time = time_axis(summed.rank() + 1);
  Axes axes = {time};
  for (const std::int64_t axis : sums ? reduction->axes : Axes())
    axes.push_back(axis < time ? axis : axis + 1);
  return [axes, history = history_of(summed, kept), shape = term.shape()](const Tensors& histories) {
    return reshape(sum(history(histories), axes), shape);
  };
}

class ScanGradient {
 public:
  ScanGradient(const Scan& op, const Backward& backward)
      : op_(op), backward_(backward), totals_(backward.inputs.size()) {
    for (std::int64_t index = 0; index < op.states; ++index) {
      if (is_floating(backward.inputs[index].dtype())) real_states_.push_back(index);
    }
    for (std::int64_t index = op.states; index < std::ssize(backward.outputs); ++index) {
      if (backward.reached[index]) reached_.push_back(index);
    }
  }

  Tensors run() {
    const auto range = [](const Tensors& all, std::int64_t first, std::int64_t count) {
      return Tensors(all.begin() + first, all.begin() + first + count);
    };
    const Tensors sequences =
        joined({range(backward_.inputs, op_.states, op_.sequences),
                range(backward_.outputs, op_.states, std::ssize(backward_.outputs) - op_.states),
                picked(backward_.cotangents, reached_)});
    const ScanResult result = trace_scan(
        picked(backward_.cotangents, real_states_), sequences,
        [this](const Tensors& state, const Tensors& slices) { return step(state, slices); }, !op_.reverse);
    Tensors gradients;
    for (const Total& total : totals_) gradients.push_back(total ? total(result.outputs) : Tensor());
    for (std::size_t at = 0; at < real_states_.size(); ++at) gradients[real_states_[at]] = result.state[at];
    return gradients;
  }

 private:
  static Tensors picked(const Tensors& all, const Axes& indices) {
    Tensors some;
    for (const std::int64_t index : indices) some.push_back(all[index]);
    return some;
  }

  /// `slices` has the slices of the forward sequences, the forward histories, and the histories' cotangents.
  ScanResult step(const Tensors& state, const Tensors& slices) {
    const auto recorded = [&](std::int64_t output) { return slices[op_.sequences + output - op_.states]; };
    Tensors inputs;
    for (std::int64_t index = 0; index < std::ssize(backward_.inputs); ++index) {
      inputs.push_back(identity(index < op_.states       ? recorded(op_.states + index)
                                : op_.is_sequence(index) ? slices[index - op_.states]
                                                         : backward_.inputs[index]));
    }
    const std::uint64_t oldest = Node::of(inputs.front()).serial;
    const Tensors outputs = forward(inputs);
    const Tensors seeds = joined({state, Tensors(slices.end() - std::ssize(reached_), slices.end())});
    const Tensors gradients = backpropagate(
        joined({picked(outputs, real_states_), picked(outputs, reached_)}), seeds, inputs, oldest);

    // What the forward scan has recorded is read, not computed again.
    std::map<ValueId, Tensor> known;
    for (const Tensor& input : inputs) known.emplace(input, Node::of(input).inputs[0]);
    for (std::int64_t index = 2 * op_.states; index < std::ssize(outputs); ++index)
      known.emplace(outputs[index], recorded(index));

    ScanResult result;
    for (const std::int64_t index : real_states_) {
      const Tensor& x = inputs[index];
      result.state.push_back(gradients[index] ? gradients[index] : full(x.shape(), 0, x.dtype()));
    }
    for (std::int64_t index = op_.states; index < std::ssize(inputs); ++index) {
      if (!gradients[index] || !backward_.wanted[index]) continue;
      totals_[index] = op_.is_sequence(index) ? history_of(gradients[index], result.outputs)
                                              : sum_over_time(gradients[index], result.outputs);
    }
    const Tensors shortened = substitute(joined({result.state, result.outputs}), std::move(known), oldest);
    const auto outputs_begin = shortened.begin() + std::ssize(result.state);
    return {{shortened.begin(), outputs_begin}, {outputs_begin, shortened.end()}};
  }

  Tensors forward(const Tensors& inputs) const {
    std::map<ValueId, Tensor> arguments;
    for (const NodePtr& node : op_.body->nodes()) {
      if (const auto* input = node->op_as<Input>())
        arguments.emplace(node->output(0), inputs.at(std::stoul(input->key)));
    }
    return substitute(op_.body->outputs(), std::move(arguments));
  }

  const Scan& op_;
  const Backward& backward_;
  Axes real_states_, reached_;
  std::vector<Total> totals_;  ///< by input
};

}  // namespace

Tensors Scan::gradient(const Backward& backward) const { return ScanGradient(*this, backward).run(); }

}  // namespace lockstep::detail::inline libcore
