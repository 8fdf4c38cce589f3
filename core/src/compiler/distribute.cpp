#include <algorithm>
#include <unordered_set>
#include <utility>

#include "compiler/collectives.h"
#include "compiler/frontier.h"
#include "compiler/passes.h"
#include "compiler/sharded_ops.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/reductions.h"
#include "lockstep/ops.h"
#include "ops/exact_sum.h"

namespace lockstep::detail::inline libcore {
namespace {

/// Walks the global graph in program order, and postpones each node that needs a pending value. A node that
/// works on the batch is not postponed: it forces the collectives, which all pending values then share.
class Distributor {
 public:
  Distributor(const Graph& graph, const ShardingPlan& sharding, const BatchSplit& split, const Target& target,
              const VariableLayout& layout, std::vector<Fallback>& fallbacks)
      : graph_(graph),
        sharding_(sharding),
        split_(split),
        target_(target),
        fallbacks_(fallbacks),
        locals_(graph, sharding, split, target, layout),
        reductions_(locals_, sharding, target.exchange.bucket_bytes),
        gradients_(locals_, target, split),
        frontier_(
            graph, [this](const Node& node) { return ends_in_collective(node); },
            [this](const Node& node) { return ends_in_collective(node) || is_gradient(node); }) {}

  LocalGraph run() {
    for (; next_ < graph_.nodes().size(); ++next_) {
      const Node& node = *graph_.nodes()[next_];
      if (!taken_early_.contains(&node)) visit(node);
    }
    await(graph_.results());
    return {locals_.results(), locals_.writes_shared_memory()};
  }

 private:
  void visit(const Node& node) {
    if (node.op_as<StoredValue>()) return;  // LocalTensors holds the variables.
    if (sharding_.strategy(node) == Strategy::split) await(node.inputs);
    frontier_.remove(node);
    const bool waits = locals_.any_pending(node.inputs);
    for (const Tensor& output : node.outputs()) locals_[output].pending = waits;
    if (waits) return postponed_.push_back(&node);
    compute(node);
    for (const Tensor& output : node.outputs()) {
      if (!locals_[output].pending) frontier_.release(output);
    }
  }

  void compute(const Node& node) {
    const OriginGuard origin(node.origin);
    const Tensor output = node.output(0);
    switch (sharding_.strategy(node)) {
      case Strategy::replicated: replicate(node); break;
      case Strategy::split: split(node); break;
      case Strategy::on_partial_sums: add_terms(node, on_terms(node)); break;
      case Strategy::from_gathered_rows: gradients_.add_rows_of(node); break;
      case Strategy::on_shares: locals_[output].share = on_shares(node, locals_); break;
      case Strategy::reduces_shares: reduce(node, share_counted_once(node.inputs[0])); break;
      case Strategy::on_table_rows:
        locals_[output].table_rows = on_table_rows(node, locals_, target_.rank);
        break;
      case Strategy::reduces_table_rows: reduce(node, locals_.table_rows(node.inputs[0])); break;
      case Strategy::reads_table_rows: look_up(node); break;
    }
  }

  void replicate(const Node& node) {
    Tensors inputs;
    for (const Tensor& input : node.inputs)
      inputs.push_back(operand(node, input, [&](const Tensor& x) { return whole_for(node, x); }));
    define(node, &LocalTensor::whole, detail::apply(node.op->bind({split_.batch()}), inputs));
  }

  /// A product gets its casts from bfloat16 anew. With a collective in between it would get another kernel.
  static Tensor operand(const Node& reader, const Tensor& input, const auto& local_form) {
    const bool is_product = op_within<MatMul>(reader) != nullptr ||
                            op_within<Convolution>(reader) != nullptr || reader.op_as<Attention>() != nullptr;
    return cast(local_form(is_product ? stored_form(input) : input), input.dtype());
  }

  /// The whole of `input`. Records a fallback if that takes a gather that no batch rule asked for.
  Tensor whole_for(const Node& reader, const Tensor& input) {
    const LocalTensor& forms = locals_[input];
    const bool mixes = forms.local && sharding_.rule(reader) == BatchRule::mixes_rows;
    if (!forms.whole && (mixes || forms.table_rows) && reported_ != &reader) {
      reported_ = &reader;
      fallbacks_.push_back({mixes ? Fallback::Kind::gather : Fallback::Kind::table,
                            std::string(reader.op->name()), reader.origin.layer});
    }
    return locals_.whole(input);
  }

  void split(const Node& node) {
    const auto own_rows = [&](const Tensor& x) {
      return has_batch_axis(x) ? locals_.local(x) : whole_for(node, x);
    };
    Tensors inputs;
    for (const Tensor& input : node.inputs) inputs.push_back(operand(node, input, own_rows));
    const BatchRule rule = sharding_.rule(node);
    if (rule == BatchRule::moves_rows) {
      define(node, &LocalTensor::local, {move_rows(node, inputs, split_, target_.rank.index)});
      return;
    }
    const RowRange rows = split_.rows_of(target_.rank.index);
    const Tensors outputs = detail::apply(node.op->bind({rows.size(), rows.begin}), inputs);
    if (rule == BatchRule::rowwise) {
      define(node, &LocalTensor::local, outputs);
    } else if (rule == BatchRule::partial_moments) {
      reductions_.add_moments(node, outputs, rows_of_terms(), kind_of(node, Combiner::moments));
    } else if (rule == BatchRule::partial_max) {
      reductions_.add(node.output(0), outputs, kind_of(node, Combiner::max));
    } else {
      add_terms(node, outputs);
    }
  }

  Dims rows_of_terms() const {
    Dims rows;
    split_.tree().for_each_subtree(split_.grains_of(target_.rank.index),
                                   [&](RowRange grains) { rows.push_back(split_.rows_in(grains).size()); });
    return rows.empty() ? Dims{0} : rows;
  }

  /// Only floating-point sums over the batch follow its tree. Any other reduction has one term on each rank.
  AllReduceBatcher::Kind kind_of(const Node& node, Combiner combiner) const {
    const DType dtype = node.types[0].dtype;
    const Strategy strategy = sharding_.strategy(node);
    const bool in_grains = is_floating(dtype) && combiner != Combiner::max &&
                           (strategy == Strategy::split || strategy == Strategy::on_partial_sums);
    return {combiner, dtype, in_grains ? split_.tree().size : split_.ranks()};
  }

  Tensors on_terms(const Node& node) {
    Tensors results;
    for (std::size_t term = 0; term < locals_[node.inputs[0]].partial.size(); ++term) {
      Tensors inputs;
      for (const Tensor& input : node.inputs) inputs.push_back(locals_[input].partial[term]);
      results.push_back(detail::apply(node.op, inputs).front());
    }
    return results;
  }

  /// `results` has the node's outputs for each of this rank's terms.
  void add_terms(const Node& node, const Tensors& results) {
    for (int index = 0; index < std::ssize(node.types); ++index) {
      Tensors terms;
      for (std::size_t at = index; at < results.size(); at += node.types.size()) terms.push_back(results[at]);
      const Tensor global = node.output(index);
      const TensorTraits& traits = sharding_.traits(global);
      if (traits.stays_partial) {
        locals_[global].partial = terms;
      } else if (traits.gradient) {
        gradients_.add(global, terms);
      } else if (traits.readers > 0) {
        reductions_.add(global, terms, kind_of(node, Combiner::sum));
      }
    }
  }

  static Combiner combiner_of_all(const Node& node) {
    return is_exact_sum(node) ? Combiner::sum : node.op_as<Reduction>()->combiner();
  }

  void reduce(const Node& node, const Tensor& part) {
    reductions_.add(node.output(0), {reduce_part(node, part)}, kind_of(node, combiner_of_all(node)));
  }

  /// All hosts have the same shares, so only the first host's shares enter a reduction.
  Tensor share_counted_once(const Tensor& global) {
    const Tensor share = locals_.share(global);
    return target_.exchange.placement.value_or(Placement{}).host.index == 0 ? share : slice(share, 0, 0, 0);
  }

  void look_up(const Node& node) {
    const Tensor output = node.output(0);
    const Tensor own = own_rows_looked_up(node, locals_, target_.rank);
    if (sharding_.traits(output).needed_by_all) {
      reductions_.add(output, {own}, kind_of(node, Combiner::sum));
    } else {
      locals_[output].whole = own;
    }
  }

  void define(const Node& node, Tensor LocalTensor::* form, const Tensors& outputs) {
    for (int index = 0; index < std::ssize(outputs); ++index)
      locals_[node.output(index)].*form = outputs[index];
  }

  void await(const Tensors& tensors) {
    if (!locals_.any_pending(tensors)) return;
    retry_postponed();
    // Once gradients are needed the whole update is placed, so that its variables are published together.
    bool updating = false;
    while (locals_.any_pending(tensors) || (updating && !postponed_.empty())) {
      if (const std::set<AllReduceBatcher::Kind> kinds = reductions_.urgent_kinds(); !kinds.empty()) {
        look_ahead(kinds);
        reductions_.reduce(kinds);
      } else if (gradients_.empty()) {
        reductions_.reduce_all();
      } else {
        gradients_.complete_oldest();
        updating = true;
      }
      retry_postponed();
    }
  }

  void retry_postponed() {
    for (const Node* node : std::exchange(postponed_, {})) visit(*node);
  }

  /// Before a collective, computes the later nodes that could join it, such as the batch norms of a GAN's
  /// other passes. Also computes the gradients that can already be sent.
  void look_ahead(const std::set<AllReduceBatcher::Kind>& kinds) {
    // Unless the walk's own node is still blocked, the frontier may lie behind it.
    if (next_ == graph_.nodes().size() || !locals_.any_pending(graph_.nodes()[next_]->inputs)) return;
    for (const Tensor& tensor : locals_.take_settled()) frontier_.release(tensor);
    std::vector<const Node*> taken;
    const auto take = [&](const Node& node) {
      if (node.serial > graph_.nodes()[next_]->serial && taken_early_.insert(&node).second)
        taken.push_back(&node);
    };
    for (const auto& [serial, node] : frontier_.nodes()) {
      if (is_worth_taking_early(*node, kinds)) take(*node);
    }
    for (std::size_t next = 0; next < taken.size();) {
      for (const Tensor& input : taken[next++]->inputs) take(Node::of(input));
    }
    std::ranges::sort(taken, {}, &Node::serial);
    for (const Node* node : taken) visit(*node);
  }

  std::optional<Combiner> combiner_of(const Node& node) const {
    const auto ends_here = [&](const Tensor& output) {
      return sharding_.traits(output).partial_sum && !sharding_.traits(output).stays_partial;
    };
    if (std::ranges::any_of(node.outputs(), ends_here)) return Combiner::sum;
    const Strategy strategy = sharding_.strategy(node);
    if (strategy == Strategy::reads_table_rows) return Combiner::sum;
    if (strategy == Strategy::reduces_shares || strategy == Strategy::reduces_table_rows)
      return combiner_of_all(node);
    if (strategy == Strategy::split && sharding_.rule(node) == BatchRule::partial_max) return Combiner::max;
    if (strategy == Strategy::split && sharding_.rule(node) == BatchRule::partial_moments)
      return Combiner::moments;
    return std::nullopt;
  }

  bool ends_in_collective(const Node& node) const {
    return sharding_.strategy(node) == Strategy::from_gathered_rows || combiner_of(node);
  }

  bool is_gradient(const Node& node) const {
    return sharding_.traits(node.output(0)).gradient ||
           sharding_.strategy(node) == Strategy::from_gathered_rows;
  }

  bool is_worth_taking_early(const Node& node, const std::set<AllReduceBatcher::Kind>& kinds) const {
    if (is_gradient(node)) return true;
    const std::optional<Combiner> combiner = combiner_of(node);
    return combiner && sharding_.traits(node.output(0)).urgent && kinds.contains(kind_of(node, *combiner));
  }

  const Graph& graph_;
  const ShardingPlan& sharding_;
  BatchSplit split_;
  const Target& target_;
  std::vector<Fallback>& fallbacks_;
  const Node* reported_ = nullptr;
  LocalTensors locals_;
  AllReduceBatcher reductions_;
  GradientReducer gradients_;
  Frontier frontier_;
  std::size_t next_ = 0;  ///< the node that the walk has reached
  std::unordered_set<const Node*> taken_early_;
  std::vector<const Node*> postponed_;
};

}  // namespace

LocalGraph distribute(const Graph& graph, const BatchSplit& split, const Target& target,
                      const VariableLayout& layout, std::vector<Fallback>& fallbacks) {
  if (target.rank.count == 1) {
    return {rewrite(graph, [&](const Node& node, Tensors inputs) {
      return detail::apply(node.op->bind({split.batch()}), std::move(inputs));
    })};
  }
  ShardingPlan sharding(graph, target, layout, split.has_fixed_order());
  sharding.finalize(split.batch());
  return Distributor(graph, sharding, split, target, layout, fallbacks).run();
}

}  // namespace lockstep::detail::inline libcore
