#include "cuda/steps/loop_groups.h"

#include <algorithm>

#include "cuda/steps/step_builder.h"
#include "fusion/rematerialize.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

/// A GPU does far more arithmetic for a byte than a CPU does.
constexpr MemoryCosts kGpuCosts{.reading = 14, .storing = 48};
/// One block takes a whole row, so a longer one is better shared out by a kernel of its own.
constexpr std::int64_t kLongestHeldRow = 1 << 18;
constexpr std::ptrdiff_t kFarthestSequel = 16;

std::optional<Dims> loop_domain(const Node& node) {
  if (node.op->primitive()) return dims_of(node.types[0].shape);
  if (node.op_as<Reduction>() == nullptr) return std::nullopt;
  Dims dims = dims_of(node.inputs[0].shape());
  if (reduces_rows(node) && (dims.back() < 2 || dims.back() > kLongestHeldRow)) return std::nullopt;
  return dims;
}

const Node* first_reduction(const FusionGroup& group) {
  const auto found = std::ranges::find_if(
      group.nodes, [](const NodePtr& node) { return node->op_as<Reduction>() != nullptr; });
  return found == group.nodes.end() ? nullptr : found->get();
}

bool is_view(const FusionGroup& group) { return group.nodes.front()->op->kind() == OpKind::view; }

void add_nodes(const StepGroup& group, std::set<const Node*>& nodes) {
  for (const NodePtr& node : group.nodes) nodes.insert(node.get());
  for (const FusionGroup& sequel : group.sequels) {
    for (const NodePtr& node : sequel.nodes) nodes.insert(node.get());
  }
}

/// What a group reads of other groups.
Tensors inputs_of(const StepGroup& group) {
  std::set<const Node*> own;
  add_nodes(group, own);
  Tensors inputs;
  for (const Node* node : own) {
    std::ranges::copy_if(node->inputs, std::back_inserter(inputs),
                         [&](const Tensor& input) { return !own.contains(&Node::of(input)); });
  }
  return inputs;
}

/// Makes `loop` a sequel of the group `first`, if it goes on with that group's results. What the loop needs
/// of the groups after that one moves before it.
bool attach(const StepGroup& loop, std::vector<StepGroup>& groups, std::vector<StepGroup>::iterator first) {
  const Node* const reduction = first_reduction(*first);
  const std::int64_t count = element_count(*loop.domain);
  if (reduction == nullptr || elements_of(reduction->output(0)) != count ||
      count == elements_of(reduction->inputs[0]))
    return false;
  std::set<const Node*> own, dependent;
  add_nodes(*first, own);
  dependent = own;
  const auto is_dependent = [&](const Tensor& input) { return dependent.contains(&Node::of(input)); };
  for (const StepGroup& later : std::ranges::subrange(first + 1, groups.end())) {
    if (std::ranges::any_of(inputs_of(later), is_dependent)) add_nodes(later, dependent);
  }
  Tensors needed = inputs_of(loop);
  std::erase_if(needed, std::not_fn(is_dependent));
  const auto is_result = [&](const Tensor& input) {
    return own.contains(&Node::of(without_reshapes(input))) && elements_of(input) == count;
  };
  if (needed.empty() || !std::ranges::all_of(needed, is_result)) return false;
  first->sequels.push_back(loop);
  const Node* const leader = first->nodes.front().get();
  std::stable_partition(first, groups.end(), [&](const StepGroup& group) {
    return group.nodes.front().get() != leader && std::ranges::none_of(inputs_of(group), is_dependent);
  });
  return true;
}

/// It looks back no further than the latest product, since a variable that is written early must be copied.
bool attach_to_any(const StepGroup& loop, std::vector<StepGroup>& groups) {
  if (!loop.domain || first_reduction(loop) != nullptr) return false;
  const auto has_the_domain = [&](const NodePtr& node) {
    return dims_of(node->types[0].shape) == loop.domain;
  };
  if (!std::ranges::all_of(loop.nodes, has_the_domain)) return false;
  for (auto first = groups.end(); first != groups.begin() && groups.end() - first < kFarthestSequel;) {
    --first;
    if (!first->domain && !is_view(*first)) break;
    if (attach(loop, groups, first)) return true;
  }
  return false;
}

}  // namespace

Tensor without_reshapes(Tensor tensor) {
  while (Node::of(tensor).op->kind() == OpKind::view && Node::of(tensor).inputs.size() == 1)
    tensor = Tensor(Node::of(tensor).inputs[0]);
  return tensor;
}

std::vector<StepGroup> step_groups(const Region& region,
                                   Bfloat16Use (*bfloat16_use)(const Node&, const Region&)) {
  std::vector<FusionGroup> fused =
      group_nodes(region, {.loop_domain = loop_domain,
                           .takes_epilogue = [](const Node&, const Region&) { return false; },
                           .bfloat16_use = bfloat16_use,
                           .holds_rows = true,
                           .mixes_reductions = false});
  if (region.fuse) rematerialize(fused, region, kGpuCosts);
  std::vector<StepGroup> groups;
  for (FusionGroup& one : fused) {
    StepGroup group{std::move(one)};
    if (const Node* alone = group.domain ? nullptr : first_reduction(group))
      group.domain = dims_of(alone->inputs[0].shape());
    if (!region.fuse || !attach_to_any(group, groups)) groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace lockstep::detail::inline libaccel::cuda
