#include <algorithm>

#include "lockstep/detail/variable_store.h"
#include "lockstep/ops.h"
#include "ops/transfers.h"
#include "passes/passes.h"
#include "passes/row_exchange.h"

namespace lockstep::detail {
namespace {

/// Tensors are packed into one collective up to this size. A larger one is reduced alone, where it lies.
constexpr std::size_t kBucketBytes = std::size_t{1} << 20;

/// The most batch axes that any tensor of the node has.
std::int64_t batch_axes(const Node& node) {
  std::int64_t most = 0;
  for (const TensorType& type : node.types) most = std::max(most, batch_axis_count(type.shape));
  for (const Tensor& input : node.inputs) most = std::max(most, batch_axis_count(input.shape()));
  return most;
}

/// Walks the global graph in program order. A node without a batch axis that needs a reduced value is put off
/// until a node with one needs it, so that the reductions wanted meanwhile share a collective.
class Distributor {
 public:
  Distributor(const Graph& graph, std::int64_t batch, Rank rank, std::vector<Fallback>& fallbacks)
      : graph_(graph), batch_(batch), rank_(rank), fallbacks_(fallbacks) {
    for (const NodePtr& node : graph.nodes()) {
      for (const Tensor& input : node->inputs) ++values_[input].readers;
    }
    for (const Tensor& result : graph.results()) ++values_[result].readers;
  }

  Graph run() {
    for (const NodePtr& node : graph_.nodes()) {
      const OriginGuard origin(node->origin);
      visit(*node);
    }
    await(graph_.results());
    return graph_.with_results([&](const Tensor& result) { return whole(result); });
  }

 private:
  /// The forms in which this rank holds a tensor of the global graph.
  struct Value {
    Tensor whole, local, partial;
    Combiner combiner = Combiner::sum;
    int readers = 0;
    bool pending = false;  ///< `whole` comes with the next flush
  };

  void visit(const Node& node) {
    const std::int64_t axes = batch_axes(node);
    if (axes > 0) {
      await(node.inputs);
      split(node, axes > 1 ? BatchRule::mixes_rows : node.op->batch_rule(node));
    } else if (passes_partial_sums(node)) {
      Tensors terms;
      for (const Tensor& input : node.inputs) terms.push_back(values_[input].partial);
      define(node, &Value::partial, detail::apply(node.op, terms));
    } else if (request(node.inputs)) {
      for (const Tensor& output : node.outputs()) values_[output].pending = true;
      postponed_.push_back(&node);
    } else {
      replicate(node);
    }
  }

  bool passes_partial_sums(const Node& node) {
    return node.op->is_linear() && std::ranges::all_of(node.inputs, [&](const Tensor& input) {
             const Value& value = values_[input];
             return value.partial && value.combiner == Combiner::sum && value.readers == 1;
           });
  }

  void split(const Node& node, BatchRule rule) {
    if (rule == BatchRule::mixes_rows || rule == BatchRule::gathers_rows) {
      if (rule == BatchRule::mixes_rows &&
          std::ranges::any_of(node.inputs, [&](const Tensor& input) { return !values_[input].whole; })) {
        fallbacks_.push_back({Fallback::Kind::gather, std::string(node.op->name()), node.origin.layer});
      }
      replicate(node);
      return;
    }
    Tensors inputs;
    for (const Tensor& input : node.inputs) {
      inputs.push_back(batch_axis(input.shape()) ? local(input) : whole(input));
    }
    if (rule == BatchRule::moves_rows) {
      define(node, &Value::local, {move_rows(node, inputs, batch_, rank_)});
      return;
    }
    const RowRange rows = rank_.rows(batch_);
    const Tensors outputs = detail::apply(node.op->bind({rows.size(), rows.begin}), inputs);
    if (rule == BatchRule::rowwise) {
      define(node, &Value::local, outputs);
    } else if (rule == BatchRule::partial_moments) {
      define(node, &Value::whole, merged_moments(inputs[0], outputs[0], outputs[1]));
    } else {
      define(node, &Value::partial, outputs, rule == BatchRule::partial_max ? Combiner::max : Combiner::sum);
    }
  }

  void replicate(const Node& node) {
    Tensors inputs;
    for (const Tensor& input : node.inputs) inputs.push_back(whole(input));
    define(node, &Value::whole, detail::apply(node.op->bind({batch_}), inputs));
  }

  static Tensors merged_moments(const Tensor& x, const Tensor& mean, const Tensor& variance) {
    const std::int64_t groups = element_count(dims_of(mean.shape()));
    const std::int64_t count = element_count(dims_of(x.shape())) / std::max<std::int64_t>(groups, 1);
    const Shape column = {groups, 1};
    const Tensors fields = {full(column, static_cast<double>(count), x.dtype()), reshape(mean, column),
                            reshape(variance, column)};
    const Tensor merged = all_reduce({concat(fields, 1)}, Combiner::moments).front();
    return {reshape(slice(merged, 1, 1, 1), mean.shape()), reshape(slice(merged, 1, 2, 1), mean.shape())};
  }

  void define(const Node& node, Tensor Value::* form, const Tensors& outputs,
              Combiner combiner = Combiner::sum) {
    for (int index = 0; index < std::ssize(outputs); ++index) {
      Value& value = values_[node.output(index)];
      value.*form = outputs[index];
      value.combiner = combiner;
      value.pending = false;
    }
  }

  Tensor whole(const Tensor& global) {
    Value& value = values_[global];
    if (!value.whole) value.whole = gather_rows(value.local, layout(global), rank_.count);
    return value.whole;
  }

  Tensor local(const Tensor& global) {
    Value& value = values_[global];
    if (!value.local) {
      const RowRange rows = layout(global).rows_of(rank_.index);
      value.local = slice(value.whole, layout(global).axis(), rows.begin, rows.size());
    }
    return value.local;
  }

  RowLayout layout(const Tensor& global) const { return {global.shape(), batch_, rank_.count}; }

  /// Asks for the partial values among `tensors` to be reduced. Returns whether any of them is pending.
  bool request(const Tensors& tensors) {
    bool any_pending = false;
    for (const Tensor& tensor : tensors) {
      Value& value = values_[tensor];
      if (value.partial && !value.whole && !value.pending) {
        value.pending = true;
        requested_.push_back(&value);
      }
      any_pending = any_pending || value.pending;
    }
    return any_pending;
  }

  void await(const Tensors& tensors) {
    if (!request(tensors)) return;
    while (!requested_.empty()) reduce_one_bucket();
    for (const Node* node : std::exchange(postponed_, {})) {
      const OriginGuard origin(node->origin);
      replicate(*node);
    }
  }

  void reduce_one_bucket() {
    const Value& first = *requested_.front();
    std::vector<Value*> bucket;
    Tensors parts;
    std::size_t bytes = 0;
    for (Value* value : requested_) {
      const std::size_t size = byte_size(type_of(value->partial));
      const bool alike = value->combiner == first.combiner && value->partial.dtype() == first.partial.dtype();
      if (!alike || (!bucket.empty() && bytes + size > kBucketBytes)) continue;
      bucket.push_back(value);
      parts.push_back(value->partial);
      bytes += size;
    }
    const OriginGuard origin(Node::of(parts.back()).origin);
    const Tensors reduced = all_reduce(parts, first.combiner);
    for (std::size_t index = 0; index < bucket.size(); ++index) {
      bucket[index]->whole = reduced[index];
      bucket[index]->pending = false;
    }
    std::erase_if(requested_, [](const Value* value) { return !value->pending; });
  }

  const Graph& graph_;
  std::int64_t batch_;
  Rank rank_;
  std::vector<Fallback>& fallbacks_;
  std::map<ValueId, Value> values_;
  std::vector<Value*> requested_;
  std::vector<const Node*> postponed_;
};

}  // namespace

Graph distribute(const Graph& graph, std::int64_t batch, Rank rank, std::vector<Fallback>& fallbacks) {
  if (rank.count > 1) return Distributor(graph, batch, rank, fallbacks).run();
  return rewrite(graph, [&](const Node& node, Tensors inputs) {
    return detail::apply(node.op->bind({batch}), std::move(inputs));
  });
}

VariableLayout plan_layout(const Graph& /*step*/, const Target& /*target*/) { return {}; }

}  // namespace lockstep::detail
