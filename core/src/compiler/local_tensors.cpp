#include "compiler/local_tensors.h"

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

LocalTensors::LocalTensors(const Graph& graph, const ShardingPlan& sharding, const BatchSplit& split,
                           const Target& target, const VariableLayout& layout)
    : graph_(graph),
      split_(split),
      rank_(target.rank),
      on_host_(target.exchange.placement.value_or(Placement{}).on_host),
      layout_(layout) {
  std::set<std::string> read_whole;
  for (const NodePtr& node : graph.nodes()) {
    locals_[node.get()].resize(node->types.size());
    const auto* stored = node->op_as<StoredValue>();
    if (!stored) continue;
    add_variable(*node, *stored);
    if (sharding.traits(node->output(0)).needed_whole) read_whole.insert(stored->key);
  }
  for (const Update& update : graph.updates()) {
    if (!layout.shared.contains(update.variable)) continue;
    if (read_whole.contains(update.variable) || sharding.traits(update.value).needed_whole) {
      unpublished_.push_back(update);
      by_publication_.insert(update.variable);
    } else {
      writes_shared_memory_ = true;
    }
  }
}

void LocalTensors::add_variable(const Node& node, const StoredValue& stored) {
  const OriginGuard origin(node.origin);
  LocalTensor& forms = (*this)[node.output(0)];
  TensorType type = stored.type;
  if (layout_.partitioned.contains(stored.key)) {
    type.shape.front() = rank_.rows(type.shape[0].size()).size();
    forms.table_rows = stored_value(stored.key, type);
    return;
  }
  forms.whole = stored_value(stored.key, type);
  if (layout_.shared.contains(stored.key))
    forms.share = stored_value(stored.key, {type.dtype, {share_range(node.output(0)).size()}});
}

bool LocalTensors::any_pending(const Tensors& globals) {
  return std::ranges::any_of(globals, [&](const Tensor& global) { return (*this)[global].pending; });
}

void LocalTensors::settle(const Tensor& global) {
  (*this)[global].pending = false;
  settled_.push_back(global);
}

Tensor LocalTensors::whole(const Tensor& global) {
  LocalTensor& forms = (*this)[global];
  if (forms.whole) return forms.whole;
  if (forms.local) {
    forms.whole = gather_rows(forms.local, batch_layout(global));
  } else if (forms.table_rows) {
    Dims rows;
    for (Rank peer{0, rank_.count}; peer.index < peer.count; ++peer.index)
      rows.push_back(peer.rows(global.dim(0).size()).size());
    forms.whole = all_gather(forms.table_rows, rows);
  } else if (std::ranges::any_of(unpublished_, [&](const Update& update) {
               return ValueId(update.value) == ValueId(global);
             })) {
    publish_ready_updates();
  } else {
    forms.whole = gather_on_host(forms.share, global.shape());
  }
  return forms.whole;
}

Tensor LocalTensors::local(const Tensor& global) {
  LocalTensor& forms = (*this)[global];
  if (!forms.local) {
    const RowLayout layout = batch_layout(global);
    const RowRange rows = layout.rows_of(rank_.index);
    forms.local = slice(forms.whole, layout.axis(), rows.begin, rows.size());
  }
  return forms.local;
}

RowRange LocalTensors::share_range(const Tensor& global) const {
  return share_of(element_count(dims_of(global.shape())), on_host_);
}

Tensor LocalTensors::share(const Tensor& global) {
  LocalTensor& forms = (*this)[global];
  if (!forms.share) {
    const RowRange range = share_range(global);
    forms.share = slice(reshape(whole(global), {-1}), 0, range.begin, range.size());
  }
  return forms.share;
}

Tensor LocalTensors::table_rows(const Tensor& global) {
  LocalTensor& forms = (*this)[global];
  if (!forms.table_rows) {
    const RowRange rows = rank_.rows(global.dim(0).size());
    forms.table_rows = slice(whole(global), 0, rows.begin, rows.size());
  }
  return forms.table_rows;
}

void LocalTensors::publish_ready_updates() {
  std::vector<Update> ready;
  std::erase_if(unpublished_, [&](const Update& update) {
    const LocalTensor& forms = (*this)[update.value];
    if (forms.share || forms.whole || forms.table_rows) ready.push_back(update);
    return forms.share || forms.whole || forms.table_rows;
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
    LocalTensor& forms = (*this)[ready[at].value];
    if (!forms.whole) forms.whole = variables[at];
  }
}

// Makes later readers of the variables' old values read copies. A copy that nothing reads leaves the graph.
void LocalTensors::detach_from(const std::set<std::string>& variables) {
  for (const NodePtr& node : graph_.nodes()) {
    for (LocalTensor& forms : locals_.at(node.get())) {
      for (Tensor* form : {&forms.whole, &forms.share, &forms.table_rows}) {
        const StoredValue* stored = *form ? variable_under(*form) : nullptr;
        if (stored && variables.contains(stored->key)) *form = transfer(*form);
      }
    }
  }
}

Graph LocalTensors::results() {
  if (!unpublished_.empty()) publish_ready_updates();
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
