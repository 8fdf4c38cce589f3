// Each group runs at the position of one of its nodes. A node moves only to a position after its inputs and
// before its readers, so the order of the positions is always a valid schedule.

#include "fusion/fuser.h"

#include <algorithm>
#include <unordered_map>

#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel {
namespace {

bool is_cast(const Node& node, DType from, DType to) {
  return node.op->primitive() == Primitive::copy && node.inputs[0].dtype() == from &&
         node.types[0] == TensorType{to, node.inputs[0].shape()};
}

class Fuser {
 public:
  Fuser(const Region& region, const FusionRules& rules)
      : region_(region),
        rules_(rules),
        producers_(size()),
        readers_(size()),
        position_(size()),
        members_(size()),
        epilogues_(size()) {
    for (int at = 0; at < size(); ++at) {
      index_of_[&node(at)] = at;
      domains_.push_back(rules_.loop_domain(node(at)));
      position_[at] = at;
      members_[at] = {at};
      for (const Tensor& input : node(at).inputs) {
        const auto producer = index_of_.find(&Node::of(input));
        if (producer == index_of_.end()) continue;
        producers_[at].push_back(producer->second);
        readers_[producer->second].push_back(at);
      }
    }
  }

  std::vector<FusionGroup> run() {
    if (region_.fuse) {
      for (int at = 0; at < size(); ++at) {
        if (rules_.holds_rows) widen_row_domain(at);
        if (!attach_casts(at)) attach_epilogue(at);
      }
      for (int at = size() - 1; at >= 0; --at) sink_into_first_reader(at);
      for (int at = 0; at < size(); ++at) merge_with_earlier_loop(at);
    }
    std::vector<FusionGroup> groups;
    for (int at = 0; at < size(); ++at) {
      if (!members_[at].empty()) groups.push_back(group_at(at));
    }
    return groups;
  }

 private:
  int size() const { return static_cast<int>(region_.nodes.size()); }
  const Node& node(int at) const { return *region_.nodes[at]; }
  /// Whether the node is a reduction, whose result is ready only after the whole loop.
  bool reduces(int at) const { return op_within<Reduction>(node(at)) != nullptr && !is_row_value(at); }
  /// Whether the node has one value for each row of a loop, which the same loop can broadcast.
  bool is_row_value(int at) const {
    if (!rules_.holds_rows || !domains_[at]) return false;
    if (const auto* reduction = op_within<Reduction>(node(at)))
      return reduces_rows(node(at)) && reduction->keep_dims;
    return dims_of(node(at).types[0].shape) != domains_[at];
  }

  /// Arithmetic on the rows' values runs in the loop over those rows.
  void widen_row_domain(int at) {
    const Node& own = node(at);
    const auto fits = [&](const Tensor& input) {
      return type_of(input) == own.types[0] || type_of(input) == TensorType{DType::float32, {}};
    };
    if (!domains_[at] || !own.op->primitive() || own.types[0].dtype != DType::float32 ||
        !std::ranges::all_of(own.inputs, fits))
      return;
    const auto source = std::ranges::find_if(producers_[at], [&](int other) { return is_row_value(other); });
    if (source != producers_[at].end()) domains_[at] = domains_[*source];
  }

  /// The axes that a node makes its loop reduce. A loop that mixes reductions has only the sums' to mind,
  /// since they share its bands of rows.
  std::optional<Axes> folded_axes(int at) const {
    const auto* reduction = op_within<Reduction>(node(at));
    if (rules_.mixes_reductions)
      return first_summed_axis(node(at)) ? std::optional(reduction->axes) : std::nullopt;
    if (reduction != nullptr) return reduction->axes;
    return is_row_value(at) ? std::optional(Axes{node(at).output(0).rank() - 1}) : std::nullopt;
  }

  bool reduce_alike(int first, int second) const {
    std::set<Axes> all;
    for (const int group : {first, second}) {
      for (const int member : members_[group]) {
        if (const std::optional<Axes> axes = folded_axes(member)) all.insert(*axes);
      }
    }
    return all.size() < 2;
  }

  void move(int from, int to) {
    for (const int member : members_[from]) position_[member] = to;
    members_[to].merge(members_[from]);
  }

  bool has_one_reader(int at) const {
    return readers_[at].size() == 1 && !region_.exported.contains(node(at).output(0));
  }

  /// The cast from bfloat16 that makes `input` for one node alone.
  std::optional<int> widening_of(const Tensor& input) const {
    const auto cast = index_of_.find(&Node::of(input));
    const bool found = cast != index_of_.end() && is_cast(*cast->first, DType::bfloat16, DType::float32) &&
                       has_one_reader(cast->second);
    return found ? std::optional(cast->second) : std::nullopt;
  }

  /// The cast to bfloat16 that is the only reader of an output.
  std::optional<int> rounding_of(int at, const Tensor& output) const {
    std::vector<int> readers;
    std::ranges::copy_if(readers_[at], std::back_inserter(readers), [&](int reader) {
      return std::ranges::any_of(node(reader).inputs, [&](ValueId input) { return input == output; });
    });
    const bool found = readers.size() == 1 && !region_.exported.contains(output) &&
                       is_cast(node(readers[0]), DType::float32, DType::bfloat16);
    return found ? std::optional(readers[0]) : std::nullopt;
  }

  bool attach_casts(int at) {
    if (domains_[at] || rules_.bfloat16_use == nullptr) return false;
    StoredProduct stored = StoredProduct::of(region_.nodes[at]);
    std::set<int> casts;
    for (Tensor& input : stored.inputs) {
      const std::optional<int> cast = widening_of(input);
      if (cast) input = node(*casts.insert(*cast).first).inputs[0];
    }
    const Bfloat16Use use = casts.empty() ? Bfloat16Use::none : rules_.bfloat16_use(node(at), region_);
    const bool has_wide_operand = std::ranges::count(stored.inputs, DType::float32, &Tensor::dtype) > 0;
    if (use == Bfloat16Use::none || (has_wide_operand && use != Bfloat16Use::each)) return false;
    const auto* convolution = op_within<Convolution>(node(at));
    const bool sums_rows = node(at).op_as<BatchSum>() != nullptr ||
                           (convolution != nullptr && convolution->computes() == Convolution::kernel);
    for (Tensor& output : stored.outputs) {
      if (use == Bfloat16Use::operands || sums_rows) break;
      const std::optional<int> cast = rounding_of(at, output);
      if (!cast && use == Bfloat16Use::alike) return false;
      if (cast) output = node(*casts.insert(*cast).first).output(0);
    }
    for (const int cast : casts) {
      domains_[cast].reset();
      move(cast, at);
    }
    stored.nodes.clear();
    for (const int member : members_[at]) stored.nodes.push_back(region_.nodes[member]);
    bfloat16_products_[at] = std::move(stored);
    return true;
  }

  /// Whether the loop stores a float32 copy of a 16-bit tensor, which should live as briefly as it can.
  bool stores_widened(int at) const {
    return std::ranges::any_of(members_[at], [&](int member) {
      const auto is_outside = [&](int reader) { return position_[reader] != at; };
      return is_half(node(member).inputs[0].dtype()) && std::ranges::any_of(readers_[member], is_outside);
    });
  }

  /// The product moves to the epilogue's last node, where the addend is sure to be ready.
  void attach_epilogue(int at) {
    if (!rules_.takes_epilogue(node(at), region_)) return;
    Epilogue epilogue = Epilogue::after(node(at).output(0), [&](const Tensor& tensor) {
      std::vector<NodePtr> readers(region_.exported.count(tensor));
      for (const int reader : readers_[index_of_.at(&Node::of(tensor))])
        readers.push_back(region_.nodes[reader]);
      return readers;
    });
    const auto is_taken = [&](const NodePtr& member) { return !domains_[index_of_.at(member.get())]; };
    if (epilogue.nodes.empty() || std::ranges::any_of(epilogue.nodes, is_taken)) return;
    const int last = index_of_.at(epilogue.nodes.back().get());
    move(at, last);
    for (const NodePtr& member : epilogue.nodes) {
      const int index = index_of_.at(member.get());
      domains_[index].reset();
      if (index != last) move(index, last);
    }
    epilogues_[last] = std::move(epilogue);
  }

  void sink_into_first_reader(int at) {
    if (!domains_[at] || reduces(at) || readers_[at].empty()) return;
    const int first =
        position_[std::ranges::min(readers_[at], {}, [&](int reader) { return position_[reader]; })];
    if (domains_[first] == domains_[at] && (rules_.mixes_reductions || reduce_alike(at, first)))
      move(at, first);
  }

  /// Two loops that stream the same tensor become one, which saves a pass over it.
  void merge_with_earlier_loop(int later) {
    if (!domains_[later] || members_[later].empty() || stores_widened(later)) return;
    std::set<int, std::greater<>> candidates;
    for (const int member : members_[later]) {
      for (const int producer : producers_[member]) {
        if (dims_of(node(producer).types[0].shape) != domains_[later]) continue;
        candidates.insert(position_[producer]);
        for (const int sibling : readers_[producer]) candidates.insert(position_[sibling]);
      }
    }
    for (const int earlier : candidates) {
      if (earlier >= later || domains_[earlier] != domains_[later] || !reduce_alike(earlier, later)) continue;
      if (can_hoist(later, earlier)) {
        move(later, earlier);
        return;
      }
      if (can_sink(earlier, later)) move(earlier, later);
    }
  }

  bool can_hoist(int later, int earlier) const {
    return std::ranges::all_of(members_[later], [&](int member) {
      return std::ranges::all_of(producers_[member], [&](int producer) {
        const int at = position_[producer];
        return at == later || at < earlier || (at == earlier && !reduces(producer));
      });
    });
  }

  bool can_sink(int earlier, int later) const {
    return std::ranges::all_of(members_[earlier], [&](int member) {
      return std::ranges::all_of(readers_[member], [&](int reader) {
        const int at = position_[reader];
        return at == earlier || at > later || (at == later && !reduces(member));
      });
    });
  }

  FusionGroup group_at(int at) const {
    FusionGroup group{.domain = domains_[at], .epilogue = epilogues_[at]};
    if (std::ranges::all_of(members_[at], [&](int member) {
          return is_row_value(member) && node(member).op->primitive().has_value();
        }))
      group.domain = dims_of(node(at).types[0].shape);
    if (bfloat16_products_.contains(at)) group.bfloat16 = bfloat16_products_.at(at);
    for (const int member : members_[at]) {
      group.nodes.push_back(region_.nodes[member]);
      const bool read_outside =
          std::ranges::any_of(readers_[member], [&](int reader) { return position_[reader] != at; });
      for (const Tensor& output : node(member).outputs()) {
        if (read_outside || region_.exported.contains(output)) group.read_elsewhere.insert(output);
      }
    }
    return group;
  }

  const Region& region_;
  FusionRules rules_;
  std::unordered_map<const Node*, int> index_of_;
  std::vector<std::optional<Dims>> domains_;
  std::vector<std::vector<int>> producers_, readers_;
  std::vector<int> position_;           ///< of each node's group
  std::vector<std::set<int>> members_;  ///< of the group at each position
  std::vector<Epilogue> epilogues_;     ///< of the group at each position
  std::unordered_map<int, StoredProduct> bfloat16_products_;
};

}  // namespace

Step StoredProduct::complete(Step step, const Epilogue& epilogue, std::size_t result) const {
  if (!is_bfloat16()) return epilogue.complete(std::move(step), product, result);
  if (result == 0) step.nodes = nodes;
  step.outputs = {outputs[result]};
  return step;
}

bool reduces_rows(const Node& node) {
  const auto* reduction = node.op_as<Reduction>();
  return reduction != nullptr && reduction->axes == Axes{node.inputs[0].rank() - 1};
}

std::optional<std::int64_t> first_summed_axis(const Node& node) {
  const auto* reduction = op_within<Reduction>(node);
  if (reduction == nullptr || reduction->axes.empty()) return std::nullopt;
  const std::int64_t first = node.inputs[0].rank() - 1 - std::ssize(reduction->axes);
  const bool fits = reduction->axes.front() == first && reduction->axes.back() == node.inputs[0].rank() - 2;
  return fits ? std::optional(first) : std::nullopt;
}

std::vector<FusionGroup> group_nodes(const Region& region, const FusionRules& rules) {
  return Fuser(region, rules).run();
}

}  // namespace lockstep::detail::inline libaccel
