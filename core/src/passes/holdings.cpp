#include "passes/holdings.h"

#include <algorithm>

#include "lockstep/ops.h"
#include "ops/exchanges.h"
#include "ops/transfers.h"

namespace lockstep::detail::inline libcore {
namespace {

/// The variable in whose memory a tensor lies, if any.
const StoredValue* variable_under(const Tensor& tensor) {
  const Node* node = &Node::of(tensor);
  while (node->op->kind() == OpKind::view) node = &Node::of(node->inputs[0]);
  return node->op_as<StoredValue>();
}

}  // namespace

Holdings::Holdings(const Graph& graph, const Survey& survey, std::int64_t batch, const Target& target,
                   const VariableLayout& layout)
    : graph_(graph),
      batch_(batch),
      rank_(target.rank),
      on_host_(target.exchange.placement.value_or(Placement{}).on_host),
      layout_(layout) {
  std::set<std::string> read_whole;
  for (const NodePtr& node : graph.nodes()) {
    holdings_[node.get()].resize(node->types.size());
    const auto* stored = node->op_as<StoredValue>();
    if (!stored) continue;
    hold_variable(*node, *stored);
    if (survey.traits(node->output(0)).needed_whole) read_whole.insert(stored->key);
  }
  for (const Update& update : graph.updates()) {
    if (!layout.shared.contains(update.variable)) continue;
    if (read_whole.contains(update.variable) || survey.traits(update.value).needed_whole) {
      unpublished_.push_back(update);
      by_publication_.insert(update.variable);
    } else {
      writes_shared_memory_ = true;
    }
  }
}

void Holdings::hold_variable(const Node& node, const StoredValue& stored) {
  const OriginGuard origin(node.origin);
  Holding& holding = (*this)[node.output(0)];
  TensorType type = stored.type;
  if (layout_.partitioned.contains(stored.key)) {
    type.shape.front() = rank_.rows(type.shape[0].size()).size();
    holding.table_rows = stored_value(stored.key, type);
    return;
  }
  holding.whole = stored_value(stored.key, type);
  if (layout_.shared.contains(stored.key))
    holding.share = stored_value(stored.key, {type.dtype, {share_range(node.output(0)).size()}});
}

bool Holdings::any_pending(const Tensors& globals) {
  return std::ranges::any_of(globals, [&](const Tensor& global) { return (*this)[global].pending; });
}

Tensor Holdings::whole(const Tensor& global) {
  Holding& holding = (*this)[global];
  if (holding.whole) return holding.whole;
  if (holding.local) {
    holding.whole = gather_rows(holding.local, batch_layout(global));
  } else if (holding.table_rows) {
    Dims rows;
    for (Rank peer{0, rank_.count}; peer.index < peer.count; ++peer.index)
      rows.push_back(peer.rows(global.dim(0).size()).size());
    holding.whole = all_gather(holding.table_rows, rows);
  } else if (std::ranges::any_of(unpublished_, [&](const Update& update) {
               return ValueId(update.value) == ValueId(global);
             })) {
    publish_what_is_ready();
  } else {
    holding.whole = gather_on_host(holding.share, global.shape());
  }
  return holding.whole;
}

Tensor Holdings::local(const Tensor& global) {
  Holding& holding = (*this)[global];
  if (!holding.local) {
    const RowLayout layout = batch_layout(global);
    const RowRange rows = layout.rows_of(rank_.index);
    holding.local = slice(holding.whole, layout.axis(), rows.begin, rows.size());
  }
  return holding.local;
}

RowRange Holdings::share_range(const Tensor& global) const {
  return share_of(element_count(dims_of(global.shape())), on_host_);
}

Tensor Holdings::share(const Tensor& global) {
  Holding& holding = (*this)[global];
  if (!holding.share) {
    const RowRange range = share_range(global);
    holding.share = slice(reshape(whole(global), {-1}), 0, range.begin, range.size());
  }
  return holding.share;
}

Tensor Holdings::table_rows(const Tensor& global) {
  Holding& holding = (*this)[global];
  if (!holding.table_rows) {
    const RowRange rows = rank_.rows(global.dim(0).size());
    holding.table_rows = slice(whole(global), 0, rows.begin, rows.size());
  }
  return holding.table_rows;
}

void Holdings::publish_what_is_ready() {
  std::vector<Update> ready;
  std::erase_if(unpublished_, [&](const Update& update) {
    const Holding& holding = (*this)[update.value];
    if (holding.share || holding.whole || holding.table_rows) ready.push_back(update);
    return holding.share || holding.whole || holding.table_rows;
  });
  std::set<std::string> names;
  for (const Update& update : ready) {
    share(update.value);
    names.insert(update.variable);
  }
  detach_from(names);

  Tensors variables;
  Tensors shares;
  for (const Update& update : ready) {
    variables.push_back(stored_value(update.variable, type_of(update.value)));
    shares.push_back(share(update.value));
  }
  publications_.push_back(publish(variables, shares));
  // The readers of the new values are made after the publication, so they run after it.
  for (std::size_t at = 0; at < ready.size(); ++at) {
    Holding& holding = (*this)[ready[at].value];
    if (!holding.whole) holding.whole = variables[at];
  }
}

// Makes later readers of the variables' old values read copies. A copy that nothing reads leaves the graph.
void Holdings::detach_from(const std::set<std::string>& variables) {
  for (const NodePtr& node : graph_.nodes()) {
    for (Holding& holding : holdings_.at(node.get())) {
      for (Tensor* form : {&holding.whole, &holding.share, &holding.table_rows}) {
        const StoredValue* stored = *form ? variable_under(*form) : nullptr;
        if (stored && variables.contains(stored->key)) *form = transfer(*form);
      }
    }
  }
}

Graph Holdings::results() {
  if (!unpublished_.empty()) publish_what_is_ready();
  Tensors outputs;
  for (const Tensor& output : graph_.outputs()) outputs.push_back(whole(output));
  outputs.insert(outputs.end(), publications_.begin(), publications_.end());
  std::vector<Update> updates;
  for (const auto& [name, value] : graph_.updates()) {
    if (by_publication_.contains(name)) continue;
    updates.push_back({name, layout_.shared.contains(name)        ? share(value)
                             : layout_.partitioned.contains(name) ? table_rows(value)
                                                                  : whole(value)});
  }
  return Graph(std::move(outputs), std::move(updates));
}

}  // namespace lockstep::detail::inline libcore
