#include "compiler/sharding.h"

#include <algorithm>
#include <ranges>

#include "compiler/passes.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/reductions.h"
#include "lockstep/detail/ops/rows.h"
#include "lockstep/detail/ops/transpose.h"
#include "lockstep/detail/text.h"
#include "ops/common.h"
#include "ops/exact_sum.h"

namespace lockstep::detail::inline libcore {
namespace {

/// How many flops cost as much time as one byte on the network. A core does about 1000 while a 1 Gbit/s link
/// carries a byte, and a large host about 400 at 100 Gbit/s.
constexpr double kFlopsPerByte = 512;

bool reduces_all(const Node& node) {
  const auto* reduction = node.op_as<Reduction>();
  return is_exact_sum(node) || (reduction != nullptr && reduction->combiner() != Combiner::moments &&
                                std::ssize(reduction->axes) == node.inputs[0].rank());
}

/// Whether the node only rearranges elements, so that it gives the same bits before a sum as after it.
bool only_rearranges(const Node& node) {
  return node.op->kind() == OpKind::view || node.op_as<Transpose>() != nullptr;
}

}  // namespace

bool is_elementwise(const Node& node) { return node.op->primitive() || node.op->kind() == OpKind::view; }

ShardingPlan::ShardingPlan(const Graph& graph, const Target& target, const VariableLayout& layout,
                           bool has_fixed_order)
    : graph_(graph), exchange_(target.exchange), layout_(layout), has_fixed_order_(has_fixed_order) {
  for (const NodePtr& node : graph.nodes()) {
    entries_[node.get()].outputs.resize(node->types.size());
    for (const Tensor& input : node->inputs) ++traits_of(input).readers;
  }
  for (const Tensor& result : graph.results()) ++traits_of(result).readers;
  for (const NodePtr& node : graph.nodes()) choose_strategy(*node);
  find_urgent();
  if (exchange_.placement) find_gradients();
}

void ShardingPlan::choose_strategy(const Node& node) {
  Entry& entry = entries_.at(&node);
  const std::int64_t axes = most_batch_axes(node);
  if (axes > 0) entry.rule = axes > 1 ? BatchRule::mixes_rows : node.op->batch_rule(node);
  const auto is_whole = [&](const Tensor& input) {
    return !has_batch_axis(input) || traits(input).whole_batch;
  };
  const bool whole_batch =
      entry.rule == BatchRule::gathers_rows ||
      (std::ranges::any_of(node.inputs, has_batch_axis) && std::ranges::all_of(node.inputs, is_whole));
  const auto is_term = [&](const Tensor& input) {
    return traits(input).partial_sum && traits(input).readers == 1;
  };

  bool backward = node.origin.backward;
  if (const std::optional<Strategy> strategy = table_strategy(node)) {
    entry.strategy = *strategy;
  } else if (axes > 0) {
    if (!whole_batch && entry.rule != BatchRule::mixes_rows) entry.strategy = Strategy::split;
  } else if (node.op->is_linear() && (!has_fixed_order_ || only_rearranges(node)) &&
             std::ranges::all_of(node.inputs, is_term)) {
    entry.strategy = Strategy::on_partial_sums;
    for (const Tensor& input : node.inputs) {
      traits_of(input).stays_partial = true;
      backward = backward || traits(input).backward;
    }
  }
  for (std::size_t index = 0; index < node.types.size(); ++index) {
    TensorTraits& output = entry.outputs[index];
    output.partial_sum = entry.strategy == Strategy::on_partial_sums ||
                         (entry.strategy == Strategy::split && entry.rule == BatchRule::partial_sum);
    output.backward = backward;
    output.whole_batch = whole_batch;
  }
}

std::optional<Strategy> ShardingPlan::table_strategy(const Node& node) {
  if (const auto* stored = node.op_as<StoredValue>())
    return layout_.partitioned.contains(stored->key) ? std::optional(Strategy::on_table_rows) : std::nullopt;
  if (const auto* scatter = op_within<ScatterAdd>(node)) {
    const bool looked_up =
        !scatter->table[0].batched() && table_ids_.contains({node.inputs[0], scatter->table[0].size()});
    return looked_up ? std::optional(Strategy::on_table_rows) : std::nullopt;
  }
  const auto is_table = [&](const Tensor& input) {
    return strategy(Node::of(input)) == Strategy::on_table_rows;
  };
  if (std::ranges::none_of(node.inputs, is_table)) return std::nullopt;
  if (is_table(node.inputs[0])) {
    if (node.op_as<Gather>() || node.op_as<ReadRows>()) {
      table_ids_.emplace(node.inputs[1], node.inputs[0].dim(0).size());
      return Strategy::reads_table_rows;
    }
    if (node.op_as<WriteRows>()) return Strategy::on_table_rows;
    if (reduces_all(node)) return Strategy::reduces_table_rows;
  }
  const auto keeps_shape = [&](const Tensor& input) {
    return !is_table(input) || input.shape() == node.types[0].shape;
  };
  if (is_elementwise(node) && std::ranges::all_of(node.inputs, keeps_shape)) return Strategy::on_table_rows;
  return std::nullopt;
}

void ShardingPlan::find_urgent() {
  for (const NodePtr& node : std::views::reverse(graph_.nodes())) {
    const Entry& entry = of(*node);
    if (entry.strategy != Strategy::split &&
        (is_assignment(*node) || std::ranges::none_of(entry.outputs, &TensorTraits::urgent)))
      continue;
    for (const Tensor& input : node->inputs) traits_of(input).urgent = true;
  }
}

bool ShardingPlan::is_large(const TensorType& type) const {
  return !batch_axis(type.shape) && elements_of(type.shape) * sizeof(float) >= exchange_.large_bytes &&
         elements_of(type.shape) > 1;
}

bool ShardingPlan::can_be_sharded(const Node& node) const {
  if (strategy(node) != Strategy::replicated || !is_elementwise(node) || !is_large(node.types[0]))
    return false;
  return std::ranges::all_of(node.inputs, [&](const Tensor& input) {
    const std::int64_t count = elements_of(input.shape());
    return count == 1 || count == elements_of(node.types[0].shape);
  });
}

void ShardingPlan::find_gradients() {
  const auto from_gradient = [&](const Tensor& input) { return traits(input).from_gradient; };
  for (const NodePtr& node : graph_.nodes()) {
    for (const Tensor& output : node->outputs()) {
      TensorTraits& own = traits_of(output);
      own.gradient = own.partial_sum && own.backward && !own.stays_partial && !own.urgent &&
                     output.dtype() == DType::float32 && is_large(type_of(output));
      own.from_gradient =
          own.gradient || (can_be_sharded(*node) && std::ranges::any_of(node->inputs, from_gradient));
    }
  }
}

void ShardingPlan::finalize(std::int64_t batch) {
  if (!layout_.partitioned.empty()) find_rows_needed_by_all();
  if (!exchange_.placement) return;
  if (exchange_.placement->host.count > 1) {
    for (const NodePtr& node : graph_.nodes()) {
      if (node->types.size() == 1 && traits(node->output(0)).gradient)
        gather_rows_where_cheaper(node->output(0), batch);
    }
  }
  if (exchange_.placement->on_host.count > 1) shard_within_host();
}

bool ShardingPlan::rows_are_cheaper(const Node& node, std::int64_t batch) const {
  const double hosts = exchange_.placement->host.count;
  const double ranks_on_host = exchange_.placement->on_host.count;
  const double of_others = 1 - 1 / (hosts * ranks_on_host);
  const double summed = static_cast<double>(byte_size(node.types[0])) * (exchange_.bfloat16 ? 1 : 2) *
                        (1 - 1 / hosts) / ranks_on_host;
  double gathered = 0;
  Tensors stand_ins;
  for (const Tensor& tensor : node.inputs) {
    const Shape shape = at_batch(tensor.shape(), batch);
    stand_ins.push_back(input("", {tensor.dtype(), shape}));
    if (has_batch_axis(tensor))
      gathered += static_cast<double>(byte_size({stored_form(tensor).dtype(), shape})) * of_others;
  }
  if (gathered > summed / 2) return false;
  const Tensor whole = detail::apply(node.op->bind({batch}), stand_ins).front();
  return Node::of(whole).op->flops(Node::of(whole)) * of_others <= kFlopsPerByte * (summed - gathered);
}

void ShardingPlan::gather_rows_where_cheaper(const Tensor& gradient, std::int64_t batch) {
  std::vector<const Node*> chain = {&Node::of(gradient)};
  while (strategy(*chain.back()) == Strategy::on_partial_sums && chain.back()->inputs.size() == 1)
    chain.push_back(&Node::of(chain.back()->inputs[0]));
  const Node& source = *chain.back();
  if (strategy(source) != Strategy::split || source.types.size() != 1 || !rows_are_cheaper(source, batch))
    return;
  for (const Node* node : chain) {
    Entry& entry = entries_.at(node);
    entry.strategy = node == &source ? Strategy::from_gathered_rows : Strategy::replicated;
    entry.outputs[0].partial_sum = entry.outputs[0].stays_partial = entry.outputs[0].gradient = false;
  }
}

// Walks backwards from the results. A node is computed on shares if all its readers can use shares.
void ShardingPlan::shard_within_host() {
  for (const Tensor& output : graph_.outputs()) traits_of(output).needed_whole = true;
  for (const Update& update : graph_.updates()) {
    if (!layout_.shared.contains(update.variable)) traits_of(update.value).needed_whole = true;
  }
  for (const NodePtr& node : std::views::reverse(graph_.nodes())) {
    Entry& entry = entries_.at(node.get());
    const TensorTraits& output = entry.outputs[0];
    if (can_be_sharded(*node) && (!output.needed_whole || (is_assignment(*node) && output.from_gradient))) {
      entry.strategy = Strategy::on_shares;
    } else if (entry.strategy == Strategy::replicated && reduces_all(*node) &&
               traits(node->inputs[0]).from_gradient) {
      entry.strategy = Strategy::reduces_shares;
    } else {
      for (const Tensor& input : node->inputs) traits_of(input).needed_whole = true;
    }
  }
}

// Rows that are read, changed element-wise and written back under the same ids can stay on their rank.
void ShardingPlan::find_rows_needed_by_all() {
  std::map<ValueId, ValueId> written_under;
  const auto demand = [&](const Tensor& rows, std::optional<ValueId> ids) {
    if (!ids || written_under.try_emplace(rows, *ids).first->second != *ids)
      traits_of(rows).needed_by_all = true;
  };
  for (const Tensor& result : graph_.results()) demand(result, std::nullopt);
  for (const NodePtr& node : std::views::reverse(graph_.nodes())) {
    const Tensor output = node->output(0);
    std::optional<ValueId> ids;
    if (strategy(*node) == Strategy::on_table_rows && node->op_as<WriteRows>()) {
      ids = node->inputs[1];
    } else if (strategy(*node) == Strategy::reads_table_rows) {
      demand(output, node->inputs[1]);
    } else if (strategy(*node) == Strategy::replicated && node->op->primitive() &&
               !traits(output).needed_by_all) {
      ids = written_under.at(output);
    }
    for (const Tensor& input : node->inputs) {
      const bool same_rows = input.shape() == (node->op_as<WriteRows>() ? node->inputs[2] : output).shape();
      demand(input, same_rows ? ids : std::nullopt);
    }
  }
}

VariableLayout plan_layout(const Graph& step, const Target& target) {
  VariableLayout layout;
  for (const NodePtr& node : step.nodes()) {
    const std::shared_ptr<Backend> device = target.shard_of(*node);
    const auto* stored = node->op_as<StoredValue>();
    if (!stored) continue;
    if (stored->partitioned && target.rank.count > 1) {
      layout.partitioned[stored->key] = stored->type;
      // Look-ups exchange rows, so the table's device must have collectives.
      if (target.host != target.device && target.device->stream().device == nullptr)
        layout.on_shards[stored->key] = target.host;
    } else if (device != target.device) {
      layout.on_shards[stored->key] = device;
    }
  }
  if (target.rank.count == 1 || !layout.on_shards.empty()) return layout;
  const std::optional<Placement>& placement = target.exchange.placement;
  if (!placement || placement->on_host.count == 1 || target.device != target.host) return layout;
  const ShardingPlan sharding(step, target, layout, false);  // its sums are not ordered yet
  for (const Update& update : step.updates()) {
    if (sharding.traits(update.value).from_gradient && !layout.partitioned.contains(update.variable))
      layout.shared[update.variable] = type_of(update.value);
  }
  return layout;
}

}  // namespace lockstep::detail::inline libcore
