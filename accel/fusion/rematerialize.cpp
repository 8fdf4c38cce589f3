#include "fusion/rematerialize.h"

#include <algorithm>
#include <map>
#include <ranges>

namespace lockstep::detail::inline libaccel {
namespace {

/// A tensor of fewer elements stays in cache, where it is cheaper to read than to compute.
constexpr std::int64_t kWorthRepeating = 1 << 14;
constexpr int kCostOfFunction = 24;  // such as erf

int cost_of(const Node& node) {
  using enum Primitive;
  static const std::map<std::optional<Primitive>, int> kCosts = {
      {negate, 1}, {abs, 1},   {add, 1},    {subtract, 1}, {multiply, 1}, {maximum, 1}, {minimum, 1},
      {less, 1},   {equal, 1}, {select, 1}, {divide, 3},   {sqrt, 3},     {exp, 7}};
  if (node.op->primitive() == copy) return is_half(node.types[0].dtype) ? 3 : 0;
  const auto cost = kCosts.find(node.op->primitive());
  return cost == kCosts.end() ? kCostOfFunction : cost->second;
}

class Rematerializer {
 public:
  Rematerializer(std::vector<FusionGroup>& groups, const Region& region, MemoryCosts costs)
      : groups_(groups), region_(region), costs_(costs), members_(groups.size()) {
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const NodePtr& node : groups[group].nodes) members_[group].insert(node.get());
      for (const NodePtr& node : groups[group].nodes) add_reads(*node, group);
    }
  }

  void run() {
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      FusionGroup& own = groups_[group];
      if (!own.domain || element_count(*own.domain) < kWorthRepeating) continue;
      std::ranges::sort(own.nodes, {}, &Node::serial);
      for (const NodePtr& node : own.nodes) {
        if (node->op->primitive() && is_full(node->output(0), group) &&
            own.read_elsewhere.contains(node->output(0)))
          recompute_in_readers(node->output(0), group);
      }
      drop_unread(own);
    }
    std::erase_if(groups_, [](const FusionGroup& group) { return group.nodes.empty(); });
  }

 private:
  /// What a loop needs in order to compute a tensor itself.
  struct Recipe {
    std::set<const Node*> nodes;
    std::set<ValueId> new_inputs;
    std::size_t new_bytes = 0;
    int cost = 0;
  };

  bool is_full(const Tensor& tensor, std::size_t group) const {
    return element_count(dims_of(tensor.shape())) == element_count(groups_[group].domain.value_or(Dims()));
  }

  void add_reads(const Node& node, std::size_t group) {
    for (const Tensor& input : node.inputs) {
      if (!members_[group].contains(&Node::of(input))) readers_[input].insert(group);
    }
  }

  void extend(Recipe& recipe, const Node& node, std::size_t maker, std::size_t reader) {
    if (recipe.cost > costs_.storing || !recipe.nodes.insert(&node).second) return;
    recipe.cost += cost_of(node);
    for (const Tensor& input : node.inputs) {
      const Node& source = Node::of(input);
      if (members_[reader].contains(&source) || !is_full(input, maker)) continue;
      if (members_[maker].contains(&source) && !groups_[maker].read_elsewhere.contains(input)) {
        extend(recipe, source, maker, reader);
      } else if (!readers_[input].contains(reader) && recipe.new_inputs.insert(input).second) {
        recipe.new_bytes += byte_size(type_of(input));
      }
    }
  }

  void recompute_in_readers(const Tensor& tensor, std::size_t maker) {
    std::map<std::size_t, Recipe> recipes;
    bool is_stored = region_.exported.contains(tensor);
    for (const std::size_t reader : readers_[tensor]) {
      if (groups_[reader].domain != groups_[maker].domain) {
        is_stored = true;
        continue;
      }
      Recipe& recipe = recipes[reader];
      extend(recipe, Node::of(tensor), maker, reader);
      is_stored |= recipe.cost > costs_.storing || recipe.new_bytes > byte_size(type_of(tensor));
    }
    for (const auto& [reader, recipe] : recipes) {
      if (is_stored && (recipe.cost > costs_.reading || recipe.new_bytes > 0)) continue;
      readers_[tensor].erase(reader);
      follow(recipe, maker, reader);
    }
    if (!is_stored) groups_[maker].read_elsewhere.erase(tensor);
  }

  void follow(const Recipe& recipe, std::size_t maker, std::size_t reader) {
    members_[reader].insert(recipe.nodes.begin(), recipe.nodes.end());
    for (const Node* node : recipe.nodes) {
      groups_[reader].nodes.push_back(node->shared_from_this());
      add_reads(*node, reader);
      for (const Tensor& input : node->inputs) {
        const Node* source = &Node::of(input);
        if (members_[maker].contains(source) && !members_[reader].contains(source))
          groups_[maker].read_elsewhere.insert(input);
      }
    }
  }

  static void drop_unread(FusionGroup& group) {
    std::set<ValueId> read = group.read_elsewhere;
    const auto is_unread = [&](const NodePtr& node) {
      return node->op->primitive().has_value() && !read.contains(node->output(0));
    };
    for (const NodePtr& node : std::views::reverse(group.nodes)) {
      if (!is_unread(node)) read.insert(node->inputs.begin(), node->inputs.end());
    }
    std::erase_if(group.nodes, is_unread);
  }

  std::vector<FusionGroup>& groups_;
  const Region& region_;
  MemoryCosts costs_;
  std::vector<std::set<const Node*>> members_;        ///< by group
  std::map<ValueId, std::set<std::size_t>> readers_;  ///< the groups that load a tensor
};

}  // namespace

void rematerialize(std::vector<FusionGroup>& groups, const Region& region, MemoryCosts costs) {
  Rematerializer(groups, region, costs).run();
}

}  // namespace lockstep::detail::inline libaccel
